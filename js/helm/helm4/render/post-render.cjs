#!/usr/bin/env node
// A file of its own, because `..` in a path does not lead out of a folder that Helm has linked.
process.argv.splice(2, 0, "post-render");
require("../../plugin.cjs");
