// By default a module's id is a hash that takes in its absolute path, so no two checkouts would agree.
module.exports = { optimization: { moduleIds: "natural", chunkIds: "natural" } };
