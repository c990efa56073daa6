// Builds dist/, which is committed and embedded in the binary. The same sources give the same bytes.
import { copyFileSync, readFileSync } from "node:fs";
import { build } from "esbuild";

const licence = readFileSync("node_modules/preact/LICENSE", "utf8").trim();

await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/app.css", out: "app" },
  ],
  outdir: "dist",
  bundle: true,
  minify: true,
  target: ["chrome111", "firefox115", "safari16.4"],
  footer: { js: `/*! This file includes Preact.\n\n${licence}\n*/` },
  logLevel: "warning",
});
copyFileSync("src/index.html", "dist/index.html");
