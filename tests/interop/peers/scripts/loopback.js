// Preloaded into a server that would listen on every interface. It listens on a free port of
// 127.0.0.1 instead, and its URL becomes the only line of its standard output.

import { Server } from "node:net";

const { listen } = Server.prototype;

Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    process.stdout.write(`http://127.0.0.1:${this.address().port}/mcp\n`);
  });
};
console.log = () => {};
