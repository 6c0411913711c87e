// The child's side of a JavaScript job. See wire.py for the protocol and _values.py for the encoding.
// In a block, since Node would make top-level names visible to the code.
{
  const { readSync, writeSync } = require("node:fs");
  const { builtinModules } = require("node:module");
  const { types } = require("node:util");
  const vm = require("node:vm");
  const { parse, stringify } = JSON;
  const { exit } = process;
  const builtin = require;

  const CHANNEL = 3;
  const HEADER_BYTES = 13;
  const FILE = "solution";
  const PATH = `/${FILE}.js`;
  let token = Buffer.alloc(8);

  const readExactly = (length) => {
    const data = Buffer.allocUnsafe(length);
    for (let done = 0; done < length; ) done += readSync(CHANNEL, data, done, length - done) || exit(1);
    return data;
  };

  const receive = () => {
    const header = readExactly(HEADER_BYTES);
    token = header.subarray(0, 8);
    return [String.fromCharCode(header[8]), readExactly(header.readUInt32LE(9)).toString()];
  };

  const send = (kind, text = "") => {
    const data = Buffer.concat([token, Buffer.from(kind), Buffer.alloc(4), Buffer.from(text)]);
    data.writeUInt32LE(data.length - HEADER_BYTES, 9);
    for (let done = 0; done < data.length; ) done += writeSync(CHANNEL, data, done);
  };

  const untag = (tag, body) => {
    if (tag === "$tuple") return body;
    if (tag === "$set") return new Set(body);
    if (tag === "$int") return body.startsWith("-") ? -BigInt(body.slice(1)) : BigInt(body);
    if (tag === "$float") return { nan: NaN, inf: Infinity, "-inf": -Infinity }[body];
    const entries = [];
    for (let i = 0; i < body.length; i += 2) entries.push([body[i], body[i + 1]]);
    return entries.every(([key]) => typeof key === "string") ? Object.fromEntries(entries) : new Map(entries);
  };

  const revive = (value) => {
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) return value.map(revive);
    const keys = Object.keys(value);
    for (const key of keys) value[key] = revive(value[key]);
    return keys.length === 1 && keys[0].startsWith("$") ? untag(keys[0], value[keys[0]]) : value;
  };

  // Strings and floats are matched only so that the digits inside them are passed over.
  const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/g;
  const tagUnsafe = (text) =>
    /^-?\d{16,}$/.test(text) && !Number.isSafeInteger(Number(text)) ? `{"$int":"${text}"}` : text;

  const decode = (text) => {
    if (/\d{16}/.test(text)) text = text.replace(STRING_OR_NUMBER, tagUnsafe);
    return text.includes('"$') ? revive(parse(text)) : parse(text);
  };

  class NotAValue extends Error {}

  const encodeNumber = (value) => {
    if (!Number.isFinite(value)) return `{"$float":"${Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf"}"}`;
    // Past 2^53 the usual digits would read as an integer other than the one that the number holds.
    return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
  };

  const HUGE = 10n ** 600n;
  const encodeBigInt = (value) => {
    const [sign, size] = value < 0n ? ["-", -value] : ["", value];
    return size < HUGE ? String(value) : `{"$int":"${sign}0x${size.toString(16)}"}`;
  };

  const escape = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const encodeString = (value) => stringify(value).replace(/[\x7f-\uffff]/g, escape);

  const encodeEntries = (entries, room) => {
    const isPlain = entries.every(([key]) => typeof key === "string");
    if (!isPlain || (entries.length === 1 && entries[0][0].startsWith("$"))) {
      return `{"$dict":[${entries.flat().map((item) => encode(item, room))}]}`;
    }
    return `{${entries.map(([key, item]) => `${encodeString(key)}:${encode(item, room)}`)}}`;
  };

  const encode = (value, room) => {
    if (typeof value === "number") return encodeNumber(value);
    if (typeof value === "string") return encodeString(value);
    if (typeof value === "bigint") return encodeBigInt(value);
    if (typeof value === "boolean" || value === null) return String(value);
    if (typeof value !== "object") throw new NotAValue(`${typeof value} is not a value`);
    if (room === 0) throw new NotAValue("the result is nested too deep");
    const items = () => Array.from(value, (item) => encode(item, room - 1));
    if (Array.isArray(value) || types.isTypedArray(value)) return `[${items()}]`;
    if (types.isSet(value)) return `{"$set":[${items().sort()}]}`;
    if (types.isMap(value)) return encodeEntries([...value], room - 1);
    const prototype = Object.getPrototypeOf(value);
    if (prototype === null || prototype === Object.prototype) return encodeEntries(Object.entries(value), room - 1);
    throw new NotAValue("an instance of a class is not a value");
  };

  const result = (value, limits) => {
    try {
      const text = encode(value, limits.depth);
      return text.length > limits.bytes ? ["i", "the result is too big"] : ["o", text];
    } catch (error) {
      return ["i", error instanceof NotAValue ? error.message : "the result cannot be read"];
    }
  };

  const failure = (error) => {
    try {
      const line = /solution:(\d+)/.exec(error?.stack ?? "");
      const detail = String(error).slice(0, 300) + (line ? ` (line ${line[1]})` : "");
      return [/^RangeError: (Array buffer allocation failed|Invalid string length)/.test(detail) ? "m" : "x", detail];
    } catch {
      return ["x", "an exception"];
    }
  };

  const requireBuiltin = (name) => {
    if (!name.startsWith("node:") && !builtinModules.includes(name)) throw new Error(`Cannot find module '${name}'`);
    return builtin(name);
  };

  const linkBuiltin = (name) => {
    const exported = { ...requireBuiltin(name), default: requireBuiltin(name) };
    return new vm.SyntheticModule(Object.keys(exported), function () {
      for (const [key, item] of Object.entries(exported)) this.setExport(key, item);
    });
  };

  const importBuiltin = async (name) => {
    const module = linkBuiltin(name);
    await module.link(linkBuiltin);
    await module.evaluate();
    return module;
  };

  const loadModule = async (code, declared) => {
    const module = new vm.SourceTextModule(`${code}\n;export const $declared = ${declared};`, {
      identifier: FILE,
      initializeImportMeta: (meta) => Object.assign(meta, { url: `file://${PATH}`, filename: PATH, dirname: "/" }),
      importModuleDynamically: importBuiltin,
    });
    await module.link(linkBuiltin);
    await module.evaluate();
    return [module.namespace.$declared, module.namespace];
  };

  const loadScript = (code, declared) => {
    let script;
    try {
      script = vm.compileFunction(`${code}\n;return ${declared};`, [], {
        filename: FILE,
        importModuleDynamically: importBuiltin,
      });
    } catch (error) {
      if (/\b(export|import|await)\b/.test(code)) return loadModule(code, declared);
      throw error;
    }
    return [script.call(globalThis.exports), globalThis.module.exports];
  };

  const load = async (code, name) => {
    const exports = {};
    requireBuiltin.main = {};
    Object.assign(globalThis, { module: { exports }, exports, require: requireBuiltin, __filename: PATH, __dirname: "/" });
    // As if another script had loaded it, so that a guard around its main part runs, and is false.
    process.argv.push("/tests.js");
    const [declared, exported] = await loadScript(code, `typeof ${name} === "function" ? ${name} : undefined`);
    const candidates = [declared, exported?.[name], exported?.default?.[name], exported?.default, exported];
    const found = candidates.find((item) => typeof item === "function");
    if (!found) throw new ReferenceError(`the code defines no function ${name}`);
    return found;
  };

  const silence = () => {
    for (const name of Object.keys(console)) if (/^[a-z]/.test(name)) console[name] = () => {};
    for (const name of Object.keys(process.env)) delete process.env[name];
  };

  const call = async (solve, limits) => {
    const [kind, text] = receive();
    const inputs = decode(text);
    if (kind === "p") {
      send("o");
      receive();
    }
    let finish;
    try {
      let value = solve(...inputs);
      if (types.isPromise(value)) value = await value;
      finish = () => result(value, limits);
    } catch (error) {
      finish = () => failure(error);
    }
    send("r");
    receive();
    send(...finish());
  };

  const serve = async () => {
    const [bytes, depth] = process.argv.splice(1).map(Number);
    silence();
    // Node puts its own `module` back once this script returns, so the code must load after that.
    await new Promise(setImmediate);
    send("h");
    let solve;
    try {
      solve = await load(...parse(receive()[1]));
    } catch (error) {
      return send(...failure(error));
    }
    send("o");
    for (;;) await call(solve, { bytes, depth });
  };

  serve();
}
