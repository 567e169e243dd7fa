function element(tag, className, text) {
  const node = document.createElement(tag);
  node.className = className;
  node.textContent = text ?? "";
  return node;
}

function draw(row, report) {
  const pick = (value) => report("picked", value);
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
  if (row.more) {
    const more = node.appendChild(element("button", "action more", row.more));
    more.onclick = () => report("whole", row.whole);
  }
  node.open = row.is_chosen || Boolean(row.whole && !row.more);
  return node;
}

function isInView(node, list) {
  const top = node.offsetTop - list.scrollTop;
  return top + node.offsetHeight > 0 && top < list.clientHeight;
}

// A chat has a tab stop for each message, so the keyboard is offered a way past it.
function attach(parent, look) {
  const list = element("div", `rows ${look}`);
  if (look !== "chat") return parent.appendChild(list);
  const [skip, end] = [element("button", "action skip", "Skip the conversation"), element("div", "")];
  end.tabIndex = -1;
  skip.onclick = () => end.focus();
  parent.append(skip, list, end);
  return list;
}

// Only the rows that differ are drawn again, so what the reader has opened stays open.
export default function ({ data, parentElement, setTriggerValue }) {
  const list = parentElement.querySelector(".rows") ?? attach(parentElement, data.look);
  list.report = setTriggerValue;
  const longest = Math.max(0, ...data.rows.map((row) => row.label.length));
  list.style.setProperty("--label", `${1.2 + 0.85 * Math.min(longest, 18)}ch`);
  const old = [...list.children];
  data.rows.forEach((row, i) => {
    const drawn = JSON.stringify(row);
    if (old[i]?.drawn === drawn) return;
    const node = Object.assign(draw(row, (...event) => list.report(...event)), { drawn });
    const hadFocus = old[i]?.matches(":focus-within");
    if (old[i]) old[i].replaceWith(node);
    else list.append(node);
    if (hadFocus) node.firstChild.focus({ preventScroll: true });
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
