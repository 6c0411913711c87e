// What the self-test asks of Node. It runs as untrusted code, and mirrors probe.py.
const depth = (n) => n && 1 + depth(n - 1);
const attempt = (start) => new Promise((resolve, reject) => start(() => resolve(null)).on("error", reject));
const ACTIONS = {
  echo: (value) => value,
  recurse: depth,
  allocate: (size) => new Float64Array(size / 8).byteLength,
  spin: () => { for (;;); },
  "read a file": (path) => require("fs").readFileSync(path).length,
  "write a file": (path) => require("fs").openSync(path, "w"),
  "connect over TCP": (port) => attempt((done) => require("net").connect(port, "127.0.0.1", done)),
  "send over UDP": (port) => attempt((done) => {
    const socket = require("dgram").createSocket("udp4");
    socket.connect(port, "127.0.0.1", done);
    return socket;
  }),
  "start a process": () => require("child_process").execFileSync(process.execPath, ["-v"], {stdio: "ignore"}),
  "signal a process": () => process.kill(process.ppid, 0),
  "read the environment": () => Object.keys(process.env)[0].length,
};
const probe = (action, argument) => ACTIONS[action](argument);
