// Improves the plain forms: an answer is sent without leaving the page, and sent again until the server confirms it.
// Only the server's reply changes what the page shows as read.

const { home, debounce, ...words } = document.body.dataset;
const calm = matchMedia("(prefers-reduced-motion: reduce)");
const find = (selector) => document.querySelector(selector);
const question = () => find("main > form");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let busy = false, ready = true, statusTimer;

function tell(text, ms) {
  clearTimeout(statusTimer);
  if (find("#status").textContent !== text) find("#status").textContent = text;
  if (ms) statusTimer = setTimeout(tell, ms, "");
}

// The open question's token, its time in view, and any answer on its way. This tab keeps them through Reload.
let open = {}, inViewSince = null, onScreen = true;

function tick(leaving = false) {
  const now = performance.now();
  if (inViewSince !== null) open.ms += now - inViewSince;
  inViewSince = !leaving && onScreen && !document.hidden ? now : null;
  try {
    if (open.token) sessionStorage.setItem(home, JSON.stringify(open));
  } catch {}
}

function recall(token) {
  try {
    const kept = JSON.parse(sessionStorage.getItem(home));
    if (kept.token === token) return kept;
  } catch {}
  return { token, ms: 0 };
}

const watcher = new IntersectionObserver((entries) => {
  onScreen = entries.at(-1).isIntersecting;
  tick();
});

function arrive() {
  const enrolled = "enrolled" in find("main").dataset;
  // Reload then only brings up the place, and the next person does not find a recruiting id in the address bar.
  if (enrolled) history.replaceState(null, "", home);
  open = enrolled && question() ? recall(question().elements.token.value) : {};
  inViewSince = null;
  onScreen = true;
  tick();
  watcher.disconnect();
  if (find(".card")) watcher.observe(find(".card"));
  if (open.answer) return send(open.answer, true);
  if (debounce > 0) {
    const buttons = [...document.querySelectorAll("[name=choice]")];
    ready = false;
    for (const button of buttons) button.ariaDisabled = true;
    setTimeout(() => {
      ready = true;
      for (const button of buttons) button.ariaDisabled = null;
    }, 1000 * debounce);
  }
}

function submit(form, button) {
  if (busy) return;
  if (!ready) {
    // It was aimed at the screen before. The server would refuse it too, and start its wait afresh.
    lean("");
    return tell(words.hasty, 2500);
  }
  tick();
  const answer = Object.fromEntries(new FormData(form));
  if (button?.name) {
    answer.choice = button.value;
    delete answer.text;
    if (open.token) answer.seconds = (open.ms / 1000).toFixed(3);
    open.answer = answer;
    tick();
  }
  send(answer);
}

async function send(answer, retried = false) {
  const main = find("main");
  busy = main.ariaBusy = true;
  for (const button of main.querySelectorAll("[name=choice]")) {
    button.classList.toggle("chosen", button.value === answer.choice);
    button.ariaDisabled = true;
  }
  lean(answer.choice);
  tell("");
  statusTimer = setTimeout(tell, 600, words.waiting);
  let next = await request(question().action, answer, retried);
  while (next.matches(".waiting")) {
    tell(words.waiting);
    next = await request(home);
  }
  tell("");
  // If the answer was refused, the question's clock runs on.
  delete open.answer;
  tick();
  show(next);
  busy = false;
  arrive();
}

async function request(url, answer, retried) {
  for (let wait = 250; ; wait = Math.min(2 * wait, 3000), retried = true) {
    try {
      const response = await fetch(url, {
        method: answer ? "POST" : "GET",
        body: answer && new URLSearchParams(retried ? { ...answer, retried } : answer),
        headers: { "X-Column": find("main").dataset.column ?? "none" },
        signal: AbortSignal.timeout(12000),
      });
      // Anything else is a proxy's page, or a hotel's.
      if (response.status < 500 && response.headers.has("X-Screen")) {
        return Object.assign(document.createElement("template"), { innerHTML: await response.text() }).content.firstElementChild;
      }
    } catch {}
    tell(answer ? words.unsaved : words.waiting);
    await pause(wait * (0.75 + Math.random() / 2));
  }
}

function show(next) {
  const main = find("main"), column = find(".column > div");
  const top = column?.getBoundingClientRect().top;
  if ("continues" in next.dataset) {
    column.append(...next.querySelectorAll(".column p"));
    next.querySelector(".column > div").replaceWith(column);
  }
  main.replaceWith(next);
  scrollTo(0, 0);
  // A screen reader then says what is new, and the space bar does not press the last button again.
  (find(".note") ?? find(".card") ?? find("h1")).focus({ preventScroll: true });
  find(".card")?.scrollIntoView({ block: "nearest" });
  if (column?.isConnected) rise(column, top - column.getBoundingClientRect().top);
  rise(find(".card") ?? next, 24);
}

function rise(element, pixels) {
  if (calm.matches) return;
  element.animate({ transform: [`translateY(${pixels}px)`, "none"] }, { duration: 240, easing: "cubic-bezier(.2,.7,.3,1)" });
}

// The card leans toward an answer, under a finger or while that answer is on its way.
function lean(choice, pull = { accept: 32, reject: -32 }[choice] ?? 0, held = false) {
  const card = find(".card");
  if (!card) return;
  card.classList.toggle("held", held);
  card.dataset.toward = choice;
  card.style.setProperty("--pull", `${held || !calm.matches ? pull : 0}px`);
  card.style.setProperty("--tilt", `${calm.matches ? 0 : pull / 50}deg`);
}

gestures({
  offered: (...choices) => !busy && choices.find((choice) => find(`.sentence [name=choice][value=${choice}]`)),
  choose: (choice) => submit(question(), find(`.sentence [name=choice][value=${choice}]`)),
  lean,
});

addEventListener("submit", (event) => {
  if (event.target !== question()) return;
  event.preventDefault();
  submit(event.target, event.submitter);
});
addEventListener("click", async ({ target }) => {
  if (!target.dataset.copy) return;
  await navigator.clipboard.writeText(target.dataset.copy);
  tell(words.copied, 2000);
});
document.addEventListener("visibilitychange", () => tick());
addEventListener("pagehide", () => tick(true));
// A page that Back brings out of memory may be an old question, or the last person's.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
arrive();
