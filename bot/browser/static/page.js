// Improves the plain forms. An answer is posted without leaving the page, and posted again until the server confirms
// it. The server's response is the next screen's <main>, and nothing is shown as read before it arrives.
// The script also measures how long each question is in view, and sends that time with the answer.
//
// An answer passes through submitAnswer, sendAndShowNext, fetchScreen, showScreen and startScreen.

const { home, debounce, ...words } = document.body.dataset;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const find = (selector) => document.querySelector(selector);
const questionForm = () => find("main > form");
// The address of this person's current screen. Several people may have a place in this browser, so it says whose.
const ownAddress = () => home + (find("main").dataset.enrolled ?? "");
const choiceButtons = () => document.querySelectorAll("[name=choice]");
const sentenceButton = (choice) => find(`.sentence [name=choice][value=${choice}]`);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let isSending = false;
// True for the first `debounce` seconds of a screen, when a tap was probably meant for the screen before.
let isDebouncing = false;
let statusTimer;
// The open question: its `token`, its time in view so far (`ms`), and any `answer` that is not yet confirmed.
// It is saved in sessionStorage, so that it survives Reload. Before consent it is empty, and nothing is saved.
let question = {};
// When the question's current stretch in view began, or null while it is out of view.
let inViewSince = null;
let isCardInViewport = true;

// Shows a short message at the top of the page: for `ms` milliseconds if given, and otherwise until the next one.
function showStatus(text, ms) {
  clearTimeout(statusTimer);
  // A screen reader would repeat a text that is set again.
  if (find("#status").textContent !== text) find("#status").textContent = text;
  if (ms) statusTimer = setTimeout(showStatus, ms, "");
}

// Brings the question's time in view up to date, and saves the question.
function updateQuestion({ leavingPage = false } = {}) {
  const now = performance.now();
  if (inViewSince !== null) question.ms += now - inViewSince;
  inViewSince = !leavingPage && isCardInViewport && !document.hidden ? now : null;
  try {
    if (question.token) sessionStorage.setItem(home, JSON.stringify(question));
  } catch {
    // The browser forbids storage, so Reload will start the question afresh.
  }
}

// Returns the saved question if it has this token, and otherwise a new one.
function loadQuestion(token) {
  try {
    const saved = JSON.parse(sessionStorage.getItem(home));
    if (saved?.token === token) return saved;
  } catch {
    // The browser forbids storage.
  }
  return { token, ms: 0 };
}

const cardObserver = new IntersectionObserver((entries) => {
  isCardInViewport = entries.at(-1).isIntersecting;
  updateQuestion();
});

// `button` is the one that was pressed. A text box's Send button has no name, and sends the text in place of a choice.
function submitAnswer(form, button) {
  if (isSending) return;
  if (isDebouncing) {
    // The server would refuse this answer too, and would then start its own delay again.
    tiltCard("");
    return showStatus(words.tooFast, 2500);
  }
  updateQuestion();
  const answer = Object.fromEntries(new FormData(form));
  if (button?.name) {
    answer.choice = button.value;
    delete answer.text;
    if (question.token) answer.seconds = (question.ms / 1000).toFixed(3);
    question.answer = answer;
    updateQuestion();
  }
  sendAndShowNext(answer);
}

async function sendAndShowNext(answer, retried = false) {
  isSending = true;
  find("main").ariaBusy = true;
  for (const button of choiceButtons()) {
    button.classList.toggle("chosen", button.value === answer.choice);
    button.ariaDisabled = true;
  }
  tiltCard(answer.choice);
  showStatus("");
  statusTimer = setTimeout(showStatus, 600, words.waiting);
  let next = await fetchScreen(questionForm().action, answer, retried);
  // While a plug-in model is deciding, the server holds each request for a while, so this loop needs no pause.
  while (next.matches(".waiting")) {
    showStatus(words.waiting);
    next = await fetchScreen(ownAddress());
  }
  showStatus("");
  // The time is kept: if the answer was refused, the same question comes back and its time goes on.
  delete question.answer;
  updateQuestion();
  showScreen(next);
  isSending = false;
  startScreen();
}

// Returns the <main> that the server responds with, trying for as long as it takes. With no answer, it sends a GET.
async function fetchScreen(url, answer, retried) {
  for (let delay = 250; ; delay = Math.min(2 * delay, 3000)) {
    try {
      const response = await fetch(url, {
        method: answer ? "POST" : "GET",
        body: answer && new URLSearchParams(retried ? { ...answer, retried } : answer),
        // Tells the server which read sentences the page has, so that it sends only the rest.
        headers: { "X-Column": find("main").dataset.column ?? "none" },
        signal: AbortSignal.timeout(12000),
      });
      // A response without X-Screen is not ours, but a proxy's error or a Wi-Fi login page.
      if (response.status < 500 && response.headers.has("X-Screen")) {
        const template = document.createElement("template");
        template.innerHTML = await response.text();
        return template.content.firstElementChild;
      }
    } catch {
      // The network failed or timed out.
    }
    showStatus(answer ? words.unsaved : words.waiting);
    retried = true;
    await sleep(delay * (0.75 + Math.random() / 2));
  }
}

function showScreen(next) {
  // The column holds the sentences already read. With data-continues, `next` has only the lines to add to it.
  const main = find("main"), column = find(".column > div");
  const columnTop = column?.getBoundingClientRect().top;
  if ("continues" in next.dataset) {
    column.append(...next.querySelectorAll(".column p"));
    next.querySelector(".column > div").replaceWith(column);
  }
  main.replaceWith(next);
  scrollTo(0, 0);
  // Moving the focus makes a screen reader say what is new, and stops the space bar from pressing a button again.
  (find(".note") ?? find(".card") ?? find("h1")).focus({ preventScroll: true });
  find(".card")?.scrollIntoView({ block: "nearest" });
  if (column?.isConnected) slideUp(column, columnTop - column.getBoundingClientRect().top);
  slideUp(find(".card") ?? next, 24);
}

// Starts the timing and the debounce of the screen on display, or sends again an answer that Reload interrupted.
function startScreen() {
  const enrolled = "enrolled" in find("main").dataset;
  // Drop ?start= from the address. Reload then opens no link again, and the computer's next user sees no recruiting id.
  if (enrolled) history.replaceState(null, "", ownAddress());
  question = enrolled && questionForm() ? loadQuestion(questionForm().elements.token.value) : {};
  inViewSince = null;
  isCardInViewport = true;
  updateQuestion();
  cardObserver.disconnect();
  if (find(".card")) cardObserver.observe(find(".card"));
  if (question.answer) return sendAndShowNext(question.answer, true);
  if (debounce > 0) {
    const buttons = choiceButtons();
    isDebouncing = true;
    for (const button of buttons) button.ariaDisabled = true;
    setTimeout(() => {
      isDebouncing = false;
      for (const button of buttons) button.ariaDisabled = null;
    }, 1000 * debounce);
  }
}

function slideUp(element, pixels) {
  if (reducedMotion.matches) return;
  element.animate({ transform: [`translateY(${pixels}px)`, "none"] }, { duration: 240, easing: "cubic-bezier(.2,.7,.3,1)" });
}

// Tilts the sentence's card toward a choice, while it is dragged or that answer is being sent. "" puts it straight.
function tiltCard(choice, pixels = { accept: 32, reject: -32 }[choice] ?? 0, dragging = false) {
  const card = find(".card");
  if (!card) return;
  card.classList.toggle("dragging", dragging);
  card.dataset.choice = choice;
  card.style.setProperty("--offset", `${dragging || !reducedMotion.matches ? pixels : 0}px`);
  card.style.setProperty("--tilt", `${reducedMotion.matches ? 0 : pixels / 50}deg`);
}

listenForGestures({
  firstAvailable: (...choices) => !isSending && choices.find(sentenceButton),
  choose: (choice) => submitAnswer(questionForm(), sentenceButton(choice)),
  tiltCard,
});

addEventListener("submit", (event) => {
  if (event.target !== questionForm()) return;
  event.preventDefault();
  submitAnswer(event.target, event.submitter);
});
addEventListener("click", async ({ target }) => {
  if (!target.dataset.copy) return;
  await navigator.clipboard.writeText(target.dataset.copy);
  showStatus(words.copied, 2000);
});
document.addEventListener("visibilitychange", () => updateQuestion());
addEventListener("pagehide", () => updateQuestion({ leavingPage: true }));
// A page that Back restores from memory may show an old question, or the last person's.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
startScreen();
