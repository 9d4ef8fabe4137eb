exports.stripAccents = (text) => text.normalize("NFD").replace(/\p{Mark}/gu, "");
