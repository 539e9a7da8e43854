const data = await unpackData("data");
const [pair] = (await unpackData("series")).series;
byId("detail-subject").textContent = subject(pair);
await showSeries(pair, data);
