// Draws the report from its data. Every text enters the page as a text node, never as markup.
"use strict";

const job = JSON.parse(document.getElementById("data").textContent);
const known = job.ranks.filter(rank => rank.state !== "unknown");
// A large job's page lists only the ranks that it draws, and has the others in `folded`.
const rankCount = job.folded?.rank_count ?? job.ranks.length;
const COLOURS = ["#2f7ed8", "#e08a1e", "#2a9d62", "#a05fc9", "#17a2b8"];
const REST = "#8793a3";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}
const html = (name, attributes, ...children) => fill(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
const label = (x, y, text, anchor = "start", kind = "") =>
  svg("text", { x, y, "text-anchor": anchor, class: kind }, text);
const picture = (width, height, name, ...parts) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name }, parts);
const note = text => html("p", { class: "note" }, text);
const section = (id, title, ...parts) => html("section", { id }, html("h2", {}, title), parts);

const greatest = values => values.reduce((a, b) => Math.max(a, b), 0);
const number = value => value.toLocaleString("en-US");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const brief = value => new Intl.NumberFormat("en-US", { notation: "compact" }).format(value);
const rounded = value => String(Number(value.toPrecision(3)));

function size(bytes) {
  const power = Math.max(0, Math.floor(Math.log2(bytes) / 10));
  return `${rounded(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power]}`;
}

function time(seconds) {
  if (seconds >= 7200) return `${rounded(seconds / 3600)} h`;
  if (seconds >= 120) return `${rounded(seconds / 60)} min`;
  if (seconds >= 1 || seconds === 0) return `${rounded(seconds)} s`;
  if (seconds >= 1e-3) return `${rounded(seconds * 1e3)} ms`;
  return seconds >= 1e-6 ? `${rounded(seconds * 1e6)} µs` : `${rounded(seconds * 1e9)} ns`;
}

function fabric() {
  const ranks = known.filter(rank => rank.provider);
  const adapters = [...new Set(ranks.map(rank => rank.adapter))];
  return ranks.length ? ` Between hosts: ${ranks[0].provider} (${adapters.join(", ")}).` : "";
}

function heading() {
  const unknown = job.folded?.unknown_count ?? rankCount - known.length;
  const ending = job.ending === "running" ? "still alive" : job.ending;
  document.title = `${job.program}: Weir report`;
  return html("header", {}, html("h1", {}, job.program),
    note(`${plural(rankCount, "rank")} on ${plural(job.hosts, "host")}, ${ending} after ` +
      `${time(job.seconds)}. Job ${job.job}.` + fabric() +
      (unknown ? ` Nothing is known of ${plural(unknown, "rank")} on other hosts.` : "")));
}

function findings() {
  return html("section", { id: "findings" }, job.findings.map(finding =>
    html("article", { class: `finding ${finding.kind}` }, html("h3", {}, finding.summary),
      finding.detail && html("pre", {}, finding.detail),
      finding.remedy && html("p", {}, finding.remedy))));
}

// The ranks that held most get a line each, and the others share one: the most that any held.
function linesOf(field) {
  const lines = known
    .map(rank => ({ name: `rank ${rank.rank}`, step: rank.timeline.step_seconds, values: rank.timeline[field] }))
    .map(line => ({ ...line, peak: greatest(line.values) }))
    .filter(line => line.peak > 0)
    .sort((a, b) => b.peak - a.peak);
  const rest = lines.splice(COLOURS.length);
  lines.forEach((line, at) => (line.colour = COLOURS[at]));
  const holders = job.folded?.holders[field] ?? 0, count = rest.length + holders;
  if (holders) {
    const { step_seconds: step, [field]: values } = job.folded.timeline;
    rest.push({ step, values });
  }
  if (count) {
    const step = greatest(rest.map(line => line.step)), values = [];
    for (const line of rest)
      line.values.forEach((value, at) => {
        const slot = Math.floor(at * line.step / step);
        values[slot] = Math.max(values[slot] ?? 0, value);
      });
    lines.push({ name: `most of any other (${number(count)})`, step, values, peak: greatest(values), colour: REST });
  }
  return lines;
}

function timeline(lines, name, limit) {
  const [left, right, top, bottom] = [64, 930, 18, 170];
  const peak = greatest(lines.map(line => line.peak)), showsLimit = limit && peak >= limit / 16;
  const ceiling = 2 ** Math.ceil(Math.log2(Math.max(peak, showsLimit ? limit : 0, 4)));
  const x = seconds => left + Math.min(seconds / job.seconds, 1) * (right - left);
  const y = bytes => bottom - bytes / ceiling * (bottom - top);
  const quarters = [0, 0.25, 0.5, 0.75, 1];
  const steps = line => line.values.map((value, at) => `V${y(value)}H${x((at + 1) * line.step)}`).join("");
  return [
    picture(960, 192, name,
      quarters.map(part => [
        svg("line", { class: "rule", x1: left, x2: right, y1: y(part * ceiling), y2: y(part * ceiling) }),
        label(left - 6, y(part * ceiling) + 4, size(part * ceiling), "end"),
        label(x(part * job.seconds), bottom + 16, time(part * job.seconds), "middle")]).flat(),
      showsLimit && [svg("line", { class: "limit", x1: left, x2: right, y1: y(limit), y2: y(limit) }),
        label(right, y(limit) - 5, `budget, ${size(limit)}`, "end", "limit-name")],
      lines.map(line => svg("path",
        { d: `M${left},${bottom}${steps(line)}`, fill: "none", stroke: line.colour, "stroke-width": 2 })).reverse()),
    html("p", { class: "note key" }, lines.map(line =>
      html("span", {}, html("i", { style: `background:${line.colour}` }), `${line.name}, up to ${size(line.peak)}`))),
  ];
}

function queues() {
  const budget = greatest(known.map(rank => rank.budget_bytes));
  const memory = linesOf("unexpected_bytes"), disk = linesOf("spill_bytes");
  return section("queues", "Queue memory",
    note(memory.length
      ? `Messages that had arrived before their receive was posted. A rank may hold ${size(budget)} of them.`
      : "No message arrived before its receive was posted."),
    memory.length > 0 && timeline(memory, "Unexpected messages in memory, over time", budget),
    disk.length > 0 && [note("What did not fit, and waited on disk:"), ...timeline(disk, "The spill, over time")]);
}

function traffic() {
  const { cells, ranks_per_cell: width } = job.traffic;
  if (!cells.length) return section("traffic", "Traffic", note("No point-to-point message was sent."));
  const count = rankCount, side = Math.ceil(count / width), [origin, span] = [56, 300];
  const most = greatest(cells.map(cell => cell[3]));
  const canvas = html("canvas", { width: side, height: side }), pen = canvas.getContext("2d");
  for (const [from, to, , bytes] of cells) {
    pen.fillStyle = `rgba(47, 126, 216, ${0.2 + 0.8 * Math.sqrt(most ? bytes / most : 1)})`;
    pen.fillRect(to / width, from / width, 1, 1);
  }
  const ranks = first => width === 1 ? `rank ${first}` : `ranks ${first}-${Math.min(first + width, count) - 1}`;
  const tell = ([from, to, messages, bytes]) =>
    `${ranks(from)} to ${ranks(to)}: ${plural(messages, "message")}, ${size(bytes)}`;
  const heaviest = `Heaviest: ${tell(cells.find(cell => cell[3] === most))}`, caption = note(heaviest);
  canvas.onpointerleave = () => (caption.textContent = heaviest);
  canvas.onpointermove = event => {
    const box = canvas.getBoundingClientRect();
    const from = Math.floor((event.clientY - box.top) / box.height * side) * width;
    const to = Math.floor((event.clientX - box.left) / box.width * side) * width;
    caption.textContent = tell(cells.find(cell => cell[0] === from && cell[1] === to) ?? [from, to, 0, 0]);
  };
  const every = 2 ** Math.max(0, Math.ceil(Math.log2(side / 8)));
  const ticks = Array.from({ length: Math.ceil(side / every) }, (_, at) => at * every);
  const middle = cell => (cell + 0.5) * span / side;
  return section("traffic", "Traffic",
    note(`${plural(cells.reduce((sum, cell) => sum + cell[2], 0), "point-to-point message")}. ` +
      "Senders are rows, receivers are columns, and stronger colour is more bytes."),
    picture(440, 326, "Bytes sent from each rank to each other",
      svg("foreignObject", { x: origin, y: 22, width: span, height: span }, canvas),
      ticks.map(cell => [label(origin + middle(cell), 15, String(cell * width), "middle"),
        label(origin - 6, 26 + middle(cell), String(cell * width), "end")]).flat()),
    caption);
}

function sizes() {
  if (!job.sizes.length) return null;
  const [left, right, top, bottom] = [44, 424, 44, 296];
  const slot = bytes => bytes ? Math.log2(bytes) + 1 : 0;
  const slots = Math.ceil(greatest([...job.sizes.map(each => slot(each.up_to_bytes)), 22,
    ...job.switches.map(each => Math.min(slot(each.bytes), 32))])) + 1;
  const width = (right - left) / slots, x = at => left + at * width;
  const decades = Math.max(1, Math.ceil(Math.log10(greatest(job.sizes.map(each => each.messages)))));
  const y = messages => bottom - (Math.log10(messages) + 0.3) / (decades + 0.3) * (bottom - top);
  return section("sizes", "Message sizes",
    note("A message over the eager limit waits for its receiver to ask for it. On Weir that changes its speed only."),
    picture(440, 326, "Messages by size",
      Array.from({ length: decades + 1 }, (_, power) => [
        svg("line", { class: "rule", x1: left, x2: right, y1: y(10 ** power), y2: y(10 ** power) }),
        label(left - 6, y(10 ** power) + 4, brief(10 ** power), "end")]).flat(),
      Array.from({ length: Math.ceil((slots - 1) / 5) }, (_, at) =>
        label(x(5 * at + 1.5), bottom + 16, size(2 ** (5 * at)), "middle")),
      job.sizes.map(each => svg("rect",
        { class: "bar", x: x(slot(each.up_to_bytes)) + 1, y: y(each.messages), width: width - 2, height: bottom - y(each.messages) },
        svg("title", {}, `${plural(each.messages, "message")} of up to ${size(each.up_to_bytes)}`))),
      job.switches.map((each, at) => {
        const edge = x(Math.min(slot(each.bytes) + 1, slots)), onLeft = edge > 220;
        return [svg("line", { class: "limit", x1: edge, x2: edge, y1: 6 + 16 * at, y2: bottom }),
          label(edge + (onLeft ? -5 : 5), 16 + 16 * at, `${each.name}, ${size(each.bytes)}`, onLeft ? "end" : "start", "limit-name")];
      }).flat()));
}

function sites() {
  const SHOWN = 12, sorted = [...job.sites].sort((a, b) => b.seconds - a.seconds);
  const percent = (site, seconds) => Math.min(100 * seconds / site.ranks / job.seconds, 100);
  const row = site => html("tr", {},
    [site.call, site.where, number(site.ranks), site.calls ? number(site.calls) : "", time(site.seconds / site.ranks),
      `${percent(site, site.seconds).toFixed(1)}%`].map(text => html("td", {}, text)),
    html("td", {}, html("div", { class: "share" },
      [site.waiting_seconds, site.seconds - site.waiting_seconds].map(seconds =>
        html("i", { style: `width:${percent(site, seconds)}%` })))));
  const table = rows => html("div", { class: "scroll" }, html("table", {},
    html("tr", {}, ["Call", "Place", "Ranks", "Calls", "Time a rank", "Of the run", ""].map(text => html("th", {}, text))),
    rows.map(row)));
  return section("sites", "Time by call site",
    note("Averaged over the ranks that made the call. Orange is waiting for other ranks; blue is the rest."),
    table(sorted.slice(0, SHOWN)),
    sorted.length > SHOWN && html("details", {},
      html("summary", {}, `${plural(sorted.length - SHOWN, "more place")}`), table(sorted.slice(SHOWN))));
}

// One box under another, with arrows that go down on the right and up on the left.
function waits() {
  const SHOWN = 16, [left, right, height, pitch] = [150, 810, 46, 60];
  const nodes = job.graph.nodes.slice(0, SHOWN);
  const edges = job.graph.edges.filter(edge => edge.from < SHOWN && edge.to < SHOWN);
  if (job.ending === "finished" || !edges.length) return null;
  const cut = text => text.length > 96 ? `${text.slice(0, 95)}…` : text;
  const box = (node, at) => {
    const rank = job.ranks.find(each => each.rank === node.example), waiting = job.graph.edges.some(edge => edge.from === at);
    const call = rank.arguments && node.size === 1 ? `${rank.call}(${rank.arguments})` : rank.call;
    return svg("g", {},
      svg("rect", { class: node.cause ? "box cause" : "box", x: left, y: at * pitch + 2, width: right - left, height, rx: 4 }),
      label(left + 12, at * pitch + 21, cut(`${node.ranks}: ${rank.state}${waiting ? ` in ${call}` : ""}`), "start", "strong"),
      waiting && label(left + 12, at * pitch + 39, cut(rank.where)));
  };
  const arrow = ({ from, to, choice }) => {
    const [edge, way] = to >= from ? [right, 1] : [left, -1];
    const bend = edge + way * Math.min(40 + 22 * Math.abs(to - from), 180);
    const [start, end] = [from * pitch + 35, to * pitch + 15];
    return svg("path", { class: choice ? "arrow choice" : "arrow", d: `M${edge},${start}C${bend},${start} ${bend},${end} ${edge + 2 * way},${end}` });
  };
  return section("waits", "Who waits for whom",
    note("An arrow leads from a rank to one that it waits for, and is dashed if another would do. Red boxes are the cause." +
      (job.graph.nodes.length > SHOWN ? ` ${plural(job.graph.nodes.length - SHOWN, "more group")} not drawn.` : "")),
    picture(960, nodes.length * pitch, "The wait-for graph",
      svg("marker", { id: "head", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" },
        svg("path", { d: "M0,0L8,4L0,8z" })),
      nodes.map(box), edges.map(arrow)));
}

fill(document.querySelector("main"), {},
  [heading(), findings(), waits(), queues(), html("div", { class: "pair" }, traffic(), sizes()), sites()]);
