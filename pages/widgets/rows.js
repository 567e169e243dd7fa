function element(tag, className, text) {
  const node = document.createElement(tag);
  node.className = className;
  node.textContent = text ?? "";
  return node;
}

function draw(row, pick) {
  const head = element(row.body ? "summary" : row.value ? "button" : "div", "head");
  head.append(element("span", "label", row.label), element("span", "text", row.text));
  if (row.tag) head.append(element("span", "tag", row.tag));
  head.append(element("span", "figure", row.figure));

  const node = element(row.body ? "details" : "div", `row ${row.side}`);
  node.classList.toggle("chosen", row.is_chosen);
  node.style.borderLeftColor = row.colour || "transparent";
  node.append(head);
  if (!row.body) {
    if (row.detail) head.append(element("span", "detail", row.detail));
    if (row.value) head.onclick = () => pick(row.value);
    return node;
  }
  const detail = element("div", "detail", row.detail);
  if (row.action) {
    const action = element("button", "action", row.action);
    action.onclick = () => pick(row.value);
    detail.append(action);
  }
  node.append(detail, element("pre", "body", row.body));
  node.open = row.is_chosen;
  return node;
}

function isInView(node, list) {
  const top = node.offsetTop - list.scrollTop;
  return top + node.offsetHeight > 0 && top < list.clientHeight;
}

// Only the rows that differ are drawn again, so what the reader has opened stays open.
export default function ({ data, parentElement, setTriggerValue }) {
  const list =
    parentElement.querySelector(".rows") ??
    parentElement.appendChild(element("div", `rows ${data.look}`));
  list.pick = (value) => setTriggerValue("picked", value);
  const longest = Math.max(0, ...data.rows.map((row) => row.label.length));
  list.style.setProperty("--label", `${1.2 + 0.85 * Math.min(longest, 18)}ch`);
  const old = [...list.children];
  data.rows.forEach((row, i) => {
    const drawn = JSON.stringify(row);
    if (old[i]?.drawn === drawn) return;
    const node = Object.assign(draw(row, (value) => list.pick(value)), { drawn });
    if (old[i]) old[i].replaceWith(node);
    else list.append(node);
  });
  old.slice(data.rows.length).forEach((node) => node.remove());
  const opening = `${data.rows[0]?.label} ${data.rows[0]?.text}`;
  if (data.look !== "chat") return;
  const chosen = [...list.querySelectorAll(".chosen")].at(-1);
  const isChosenElsewhere = chosen && !old.includes(chosen) && !isInView(chosen, list);
  if (list.opening === opening && !isChosenElsewhere) return;
  list.opening = opening; // it differs on another page, or in another conversation
  list.scrollTop = chosen ? chosen.offsetTop - list.clientHeight / 2 : 0;
}
