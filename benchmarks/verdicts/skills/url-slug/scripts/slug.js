const { stripAccents } = require("./lib/letters");

const words = stripAccents(process.argv[2]).toLowerCase().match(/[a-z0-9]+/g);
console.log(`slug: ${words.join("-")}`);
