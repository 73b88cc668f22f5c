// Sends a client's model requests by way of the proxy: URL becomes PROXY/bili/URL. Nothing else is touched.
const MODEL_PATH =
  /(\/v1\/messages(\/count_tokens)?|\/chat\/completions|\/responses(\/input_tokens)?|\/models\/[^/]+:(generateContent|streamGenerateContent|countTokens))$/;

function rerouted(method, address) {
  const proxy = process.env.FOLDPROOF_PROXY_URL;
  if (!proxy || method?.toUpperCase() !== "POST" || !/^https?:\/\//i.test(address)) return null;
  const url = new URL(address);
  return url.origin !== proxy && MODEL_PATH.test(url.pathname) ? new URL(`${proxy}/bili/${url.href}`) : null;
}

exports.hookFetch = () => {
  const inner = globalThis.fetch;
  const outer = (input, init) => {
    const url = rerouted(init?.method ?? input.method, String(input.url ?? input));
    return inner(url ? (input.url ? new Request(url, input) : url.href) : input, init);
  };
  globalThis.fetch = Object.assign(outer, inner);
};

// Qwen Code bundles an undici of its own and does not use the global fetch. Its agents are event emitters, so they
// can be met as they are made. A request with a Host header is already on its way through a forward proxy.
exports.hookUndici = () => {
  const EventEmitter = require("node:events");
  const init = EventEmitter.init;
  EventEmitter.init = function (...args) {
    const dispatch = this.dispatch;
    if (typeof dispatch === "function" && /^_?(EnvHttpProxy)?Agent\d*$/.test(this.constructor.name)) {
      this.dispatch = (options, handler) => {
        const url = !options.headers?.host && rerouted(options.method, `${options.origin}`.replace(/\/$/, "") + options.path);
        const sent = url ? { ...options, origin: url.origin, path: url.pathname + url.search } : options;
        return dispatch.call(this, sent, handler);
      };
    }
    return init.apply(this, args);
  };
};
