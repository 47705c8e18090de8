import { defineConfig } from "vite";

export default defineConfig({
  root: "src/preview",
  // So that the site works from any folder of any host.
  base: "./",
  build: { outDir: "../../site", emptyOutDir: true, target: "es2022", chunkSizeWarningLimit: 1000 },
  preview: { host: "127.0.0.1" },
});
