const NARROW = 560;
const [LETTER, LINE] = [6, 20]; // the pixels that a caption takes
const CONFIG = { displayModeBar: false };

function attach(parent) {
  const holder = parent.appendChild(document.createElement("div"));
  holder.className = "chart";
  holder.plot = holder.appendChild(document.createElement("div"));
  holder.cursor = holder.appendChild(document.createElement("div"));
  holder.cursor.className = "cursor";
  holder.drawing = Promise.resolve();
  new ResizeObserver(() => refresh(holder)).observe(holder);
  return holder;
}

function themed(layout, style) {
  const [ink, paper, font] = ["text-color", "background-color", "font"].map((name) =>
    style.getPropertyValue(`--st-${name}`),
  );
  const axis = { gridcolor: "rgba(125,133,144,0.2)", showline: false };
  return {
    ...layout,
    template: { layout: { xaxis: axis, yaxis: axis } },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: ink, family: font, size: 12 },
    hoverlabel: { ...layout.hoverlabel, bgcolor: paper, bordercolor: "#7D8590", font: { color: ink, family: font } },
  };
}

// On a phone, each row's name stands above its bar, since beside it the bars would have no width.
function stacked(layout) {
  const { ticktext: names, tickvals: rows } = layout.yaxis;
  const above = { xref: "paper", x: 0, xanchor: "left", yanchor: "bottom", showarrow: false };
  const notes = names.map((text, i) => ({ ...above, text, y: rows[i] - 0.16, font: { size: 11 } }));
  return {
    ...layout,
    height: layout.height + 20 * names.length,
    bargap: 0.65,
    margin: { ...layout.margin, l: 8 },
    yaxis: { ...layout.yaxis, showticklabels: false, range: [names.length - 0.5, -0.7] },
    annotations: [...(layout.annotations ?? []), ...notes],
  };
}

function wrapped(html, letters) {
  let used = 0;
  return html.replace(/<br>| ?(?:<(?!br>)[^>]*>|[^ <])+/g, (word) => {
    const { length } = word.replace(/<[^>]*>/g, "");
    used = word === "<br>" ? 0 : used + length;
    if (used <= letters || used === length) return word;
    used = length;
    return `<br>${word.trimStart()}`;
  });
}

// Plotly never breaks a line of text, so captions are broken here, and their rows made taller.
function wrapCaptions(data, layout, width) {
  const trace = data.find(({ meta }) => meta === "captions");
  if (!trace) return;
  const letters = Math.floor((width - layout.margin.l - layout.margin.r) / LETTER);
  const lines = () => Math.max(...trace.text.map((text) => text.split("<br>").length));
  const before = lines();
  trace.text = trace.text.map((text) => wrapped(text, letters));
  layout.height += (lines() - before) * LINE * trace.text.length;
}

async function draw(holder) {
  const { plot, cursor, shown } = holder;
  if (!window.Plotly) await import(new URL(shown.library, location.origin));
  const [width, style] = [holder.clientWidth, getComputedStyle(holder)];
  if (!width) return; // it is in a closed tab, or has left the page
  const drawn = `${width} ${style.color} ${shown.figure}`;
  if (holder.drawn !== drawn) {
    const { data, layout } = JSON.parse(shown.figure);
    wrapCaptions(data, layout, width);
    const isCramped = layout.yaxis.ticktext && layout.margin.l > 0.25 * width && width < NARROW;
    const fitted = isCramped ? stacked(layout) : layout;
    await Plotly.react(plot, data, { ...themed(fitted, style), width }, CONFIG);
    if (!holder.drawn) plot.on("plotly_click", ({ points }) => holder.report(points[0]));
    holder.drawn = drawn;
  }
  const area = plot.querySelector(".nsewdrag");
  if (shown.cursor === null || !area) return;
  const [x, y, across, height] = ["x", "y", "width", "height"].map((n) => +area.getAttribute(n));
  cursor.style.cssText = `left: ${x + shown.cursor * across}px; top: ${y}px; height: ${height}px`;
}

function refresh(holder) {
  holder.drawing = holder.drawing.then(() => draw(holder)).catch(console.error);
}

export default function ({ data, parentElement, setTriggerValue }) {
  const holder = parentElement.querySelector(".chart") ?? attach(parentElement);
  holder.style.minHeight = `${data.height}px`;
  holder.shown = data;
  holder.report = ({ x, customdata }) =>
    data.is_clickable && setTriggerValue("clicked", { x, customdata: customdata ?? [] });
  refresh(holder);
}
