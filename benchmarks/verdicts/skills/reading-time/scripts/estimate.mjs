import { parseArgs } from "node:util";
import { minutesFor } from "./pace.mjs";

const { values } = parseArgs({ options: { words: { type: "string" } } });
console.log(`About ${minutesFor(Number(values.words))} minutes`);
