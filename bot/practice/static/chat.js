// Words reach the page only as text nodes, so nothing in an article can become markup.
const $ = (id) => document.getElementById(id);
const LINK = /(https?:\/\/[^\s<>]*[^\s<>.,;:!?)"'”’]|(?<![\p{L}\p{N}_/<>])\/[A-Za-z]\w*(?![\p{L}\p{N}_/<>]))/u;

const payload = new URLSearchParams(location.search).get("start");
const opening = payload ? `/start ${payload}` : "/start";
// As in Telegram, following a link into a chat that exists sends its payload at once. A reload does not.
let followedLink = payload && performance.getEntriesByType("navigation")[0].type === "navigate";
const spinning = new Map();
let socket, toastTimer, typingTimer, sources = [];

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A cookie, unlike local storage, is shared by all ports: the reader is the same person if the bot has to move.
function volunteer(id = document.cookie.match(/\bhare-practice=(\d+)/)?.[1] ?? localStorage.volunteer ?? stranger()) {
  document.cookie = `hare-practice=${id}; max-age=31536000; samesite=strict`;
  return id;
}

function stranger() {
  return 1e9 + crypto.getRandomValues(new Uint32Array(1))[0];
}

function setStatus(text) {
  $("status").textContent = text;
  clearTimeout(typingTimer);
}

function copy(text) {
  navigator.clipboard.writeText(text).then(() => toast("Copied"));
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
    const types = over.map(({ type }) => type), part = text.slice(start, end), className = types.join(" ");
    if (types.includes("code")) return element("span", { className, onclick: () => copy(part) }, part);
    return element("span", { className }, ...linked(part));
  });
}

function key(message, { text, style = "", callback_data: data, url }) {
  if (url) return element("a", { className: style, dir: "auto", href: url, target: "_blank", rel: "noreferrer" }, text);
  const onclick = () => send({ tap: message.message_id, data });
  return element("button", { className: style, dir: "auto", value: data, onclick }, text);
}

// A message taller than the screen is read from its top.
function reveal() {
  $("messages").lastChild?.scrollIntoView({ block: "start" });
}

function show(message) {
  const id = `message-${message.message_id}`;
  const time = new Date(message.date * 1000).toLocaleTimeString([], { timeStyle: "short" });
  const bubble = element("div", { className: "bubble", dir: "auto" }, ...styled(message), element("time", { dir: "ltr" }, time));
  const rows = (message.reply_markup?.inline_keyboard ?? []).map((row) =>
    element("div", { className: "row" }, ...row.map((button) => key(message, button))));
  const node = element("div", { id, className: message.from.is_bot ? "message" : "message mine" }, bubble, ...rows);
  if ($(id)) return $(id).replaceWith(node);
  $("messages").append(node);
  if (message.from.is_bot) setStatus("bot");
  reveal();
}

function begin({ title, history, ...study }) {
  sources = study.sources;
  $("source").replaceChildren(new Option("no link", ""), ...sources.map(({ name, link }) => new Option(name, link)));
  $("way").hidden = $("preview").hidden = !sources.length;
  $("title").textContent = title;
  $("avatar").textContent = [...title][0] ?? "";
  setStatus("bot");
  document.title = `${title} (practice)`;
  $("messages").replaceChildren();
  history.forEach(show);
  if (followedLink && history.length) send({ say: opening });
  followedLink = false;
}

function receive(event) {
  if (event.history) begin(event);
  if (event.message) show(event.message);
  if (event.action) {
    setStatus(`${event.action}…`);
    typingTimer = setTimeout(() => setStatus("bot"), 5000);
  }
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
    element("button", { dir: "auto", onclick: () => send({ say: `/${command}` }) },
      description, element("span", { dir: "ltr" }, `/${command}`))));
  const begun = $("messages").hasChildNodes();
  $("start").hidden = $("empty").hidden = begun;
  $("composer").hidden = !begun;
}

function connect() {
  socket = new WebSocket(`ws://${location.host}/chat/${volunteer()}`);
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = () => {
    setStatus("waiting for the bot…");
    setTimeout(connect, 1000);
  };
}

$("start").onclick = () => send({ say: opening });
$("again").onclick = () => $("newcomer").showModal();
$("stay").onclick = () => $("newcomer").close();
$("source").onchange = () => ($("recruit").hidden = !sources[$("source").selectedIndex - 1]?.needs_id);
$("newcomer").onsubmit = () => {
  volunteer(stranger());
  const link = [$("source").value, $("recruit").hidden ? "" : $("id").value].filter(Boolean).join("_");
  location.assign(location.pathname + (link && `?start=${link}`));
};
new ResizeObserver(reveal).observe($("scroller"));
$("open-menu").onclick = () => ($("menu").hidden = !$("menu").hidden);
$("composer").onsubmit = (event) => {
  event.preventDefault();
  const text = $("text").value.trim();
  if (text && send({ say: text })) $("text").value = "";
};
connect();
