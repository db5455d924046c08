// Words reach the page only as text nodes, so nothing in an article can become markup.
const $ = (id) => document.getElementById(id);
const LINK = /(https?:\/\/[^\s<>]*[^\s<>.,;:!?)"'”’]|(?<![\p{L}\p{N}_/<>])\/[A-Za-z]\w*(?![\p{L}\p{N}_/<>]))/u;

const payload = new URLSearchParams(location.search).get("start");
const opening = payload ? `/start ${payload}` : "/start";
// As in Telegram, following a link into a chat that exists sends its payload at once. A reload does not.
let followedLink = payload && performance.getEntriesByType("navigation")[0].type === "navigate";
const spinning = new Map();
let socket, toastTimer;

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function newVolunteer() {
  localStorage.volunteer = 1e9 + crypto.getRandomValues(new Uint32Array(1))[0];
}

function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 3500);
}

function send(action) {
  const open = socket.readyState === WebSocket.OPEN;
  if (open) socket.send(JSON.stringify(action));
  else toast("The bot is not running. Start it again, and this chat will reconnect.");
  $("menu").hidden = true;
  return open;
}

function linked(text) {
  return text.split(LINK).map((part, index) => {
    if (index % 2 === 0) return part;
    if (!part.startsWith("/")) return element("a", { href: part, target: "_blank", rel: "noreferrer" }, part);
    const onclick = (event) => { event.preventDefault(); send({ say: part }); };
    return element("a", { href: "#", onclick }, part);
  });
}

// Entities count UTF-16 units, as JavaScript's strings do.
function styled({ text, entities = [] }) {
  const edges = entities.flatMap(({ offset, length }) => [offset, offset + length]);
  const cuts = [...new Set([0, text.length, ...edges])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const over = entities.filter(({ offset, length }) => offset <= start && end <= offset + length);
    return element("span", { className: over.map(({ type }) => type).join(" ") }, ...linked(text.slice(start, end)));
  });
}

function key(message, { text, style = "", callback_data: data, url }) {
  const onclick = () => (url ? open(url, "_blank", "noreferrer") : send({ tap: message.message_id, data }));
  return element("button", { className: style, value: data, onclick }, text);
}

function show(message) {
  const id = `message-${message.message_id}`;
  const time = new Date(message.date * 1000).toLocaleTimeString([], { timeStyle: "short" });
  const bubble = element("div", { className: "bubble", dir: "auto" }, ...styled(message), element("time", {}, time));
  const rows = (message.reply_markup?.inline_keyboard ?? []).map((row) =>
    element("div", { className: "row" }, ...row.map((button) => key(message, button))));
  const node = element("div", { id, className: message.from.is_bot ? "message" : "message mine" }, bubble, ...rows);
  if ($(id)) return $(id).replaceWith(node);
  $("messages").append(node);
  // A message taller than the screen is read from its top.
  node.scrollIntoView({ block: "start" });
}

function begin({ title, history }) {
  $("title").textContent = title;
  $("avatar").textContent = [...title][0] ?? "";
  $("status").textContent = "bot";
  document.title = `${title} (practice)`;
  $("messages").replaceChildren();
  history.forEach(show);
  if (followedLink && history.length) send({ say: opening });
  followedLink = false;
}

function receive(event) {
  if (event.history) begin(event);
  if (event.message) show(event.message);
  if (event.tapped) {
    const button = [...$(`message-${event.on}`).querySelectorAll("button")].find(({ value }) => value === event.data);
    button?.setAttribute("aria-busy", "true");
    spinning.set(event.tapped, button);
  }
  if (event.answered) {
    spinning.get(event.answered)?.removeAttribute("aria-busy");
    spinning.delete(event.answered);
    if (event.notice) toast(event.notice);
  }
  $("menu").replaceChildren(...event.commands.map(({ command, description }) =>
    element("button", { onclick: () => send({ say: `/${command}` }) }, description, element("span", {}, `/${command}`))));
  const begun = $("messages").hasChildNodes();
  $("start").hidden = $("empty").hidden = begun;
  $("composer").hidden = !begun;
}

function connect() {
  if (!localStorage.volunteer) newVolunteer();
  socket = new WebSocket(`ws://${location.host}/chat/${localStorage.volunteer}`);
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = () => {
    $("status").textContent = "waiting for the bot…";
    setTimeout(connect, 1000);
  };
}

$("start").onclick = () => send({ say: opening });
$("again").onclick = () => { newVolunteer(); location.reload(); };
$("open-menu").onclick = () => ($("menu").hidden = !$("menu").hidden);
$("composer").onsubmit = (event) => {
  event.preventDefault();
  const text = $("text").value.trim();
  if (text && send({ say: text })) $("text").value = "";
};
connect();
