// Loaded by NODE_OPTIONS, which the programs that the agent runs inherit as well. Only the agent itself is hooked.
const { existsSync, realpathSync } = require("fs");

const script = process.argv[1] && existsSync(process.argv[1]) ? realpathSync(process.argv[1]) : "";
if (/\/(gemini-cli|qwen-code)\//.test(script)) {
  const route = require("./route.cjs");
  route.hookFetch();
  route.hookUndici();
  // Both clients start themselves again, and mark the last process so. A container that it starts has no such file.
  if (process.env.GEMINI_CLI_NO_RELAUNCH || process.env.QWEN_CODE_NO_RELAUNCH) {
    process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS || "").replace(/ ?--require "[^"]*\/hooks\/preload\.cjs"/g, "");
  }
}
