// An extension to pi, and a plugin to opencode.
import route from "./route.cjs";

export default async function foldproof() {
  route.hookFetch();
  return {};
}
