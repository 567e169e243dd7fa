const POLL_MILLISECONDS = 2000;

function showNew(count, noun) {
  return count > 0 ? `Show ${count.toLocaleString("en")} new ${noun}${count === 1 ? "" : "s"}` : "";
}

function offer(shown, stored) {
  if (!shown.id) return showNew(stored.sessions - shown.sessions, "session");
  const turns = stored.turns - shown.turns;
  if (turns > 0) return showNew(turns, "turn");
  const isSame = !turns && stored.id === shown.id && stored.blocks === shown.blocks;
  return isSame ? "" : "Show the updated session";
}

function say(button, words) {
  if (words !== button.textContent) button.textContent = words;
  button.toggleAttribute("hidden", !words);
}

function attach(parent) {
  const holder = parent.appendChild(document.createElement("div"));
  holder.className = "live";
  holder.ariaLive = "polite";
  return holder.appendChild(document.createElement("button"));
}

// Streamlit calls this again on each run. The button and its one timer outlive the calls.
export default function ({ data, parentElement, setTriggerValue }) {
  const button = parentElement.querySelector(".live button") ?? attach(parentElement);
  say(button, "");
  button.onclick = () => setTriggerValue("shown", true);

  async function poll() {
    if (!button.isConnected) return clearInterval(timer);
    if (document.hidden || button.isAsking) return;
    button.isAsking = true;
    const route = data.id ? `size?session=${encodeURIComponent(data.id)}` : "count";
    const response = await fetch(`/api/v1/sessions/${route}`).catch(() => null);
    const stored = response?.ok && (await response.json().catch(() => false));
    button.isAsking = false;
    if (button.timer !== timer) return; // the screen has been drawn again meanwhile
    if (response?.status === 401) return location.reload(); // which leads to signing in again
    // A deleted session must leave the screen, and the memory that the screen holds on to.
    if (data.id && response?.status === 404) return setTriggerValue("shown", true);
    say(button, stored ? offer(data, stored) : "");
  }
  clearInterval(button.timer);
  const timer = (button.timer = setInterval(poll, POLL_MILLISECONDS));
}
