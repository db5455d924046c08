// Improves the plain forms. An answer is posted without leaving the page, and posted again until the server confirms
// it. The server's response is the next screen's <main>, and nothing is shown as read before it arrives.
//
// An answer passes through submitAnswer, sendAndShowNext, fetchScreen, showScreen and startScreen.
//
// The plain form must work whatever happens here. So the script takes over the form only after it has started without
// an error, and an error after that posts the answer as a plain form. It uses nothing newer than Safari 14.

const REQUEST_TIMEOUT_MS = 12000;
// After this many failed requests, pressing the same button again posts the answer as a plain form, in case it is only
// the script's requests that are blocked.
const FAILURES_BEFORE_PLAIN_POST = 5;
// How often the time in view is saved, for other windows that show the same question.
const TIMER_INTERVAL_MS = 500;

const { home, debounce, ...words } = document.body.dataset;
const questionForm = () => find("main > form");
const textBox = () => find("main > form [name=text]");
// The address of this person's current screen. Several people may have a place in this browser, so it says whose.
const ownAddress = () => home + (find("main").dataset.enrolled ?? "");
const postAddress = () => questionForm()?.action ?? ownAddress();
const whoIn = (address) => new URL(address, location.href).searchParams.get("who");
const choiceButtons = () => document.querySelectorAll("[name=choice]");
const sentenceButton = (choice) => find(`.sentence [name=choice][value=${choice}]`);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// The answer that is being sent, and how many of its requests have failed. Null when there is none.
let sending = null;
// True for the first `debounce` seconds of a screen, when a tap was probably meant for the screen before.
let isDebouncing = false;
let statusTimer;
// This tab's SavedRecord of the open question: the `draft` in its text box, and any `answer` that is not yet confirmed.
let unsent;
let viewTimer;
let isCardInViewport = true;

// Shows a short message at the top of the page: for `ms` milliseconds if given, and otherwise until the next one.
function showStatus(text, ms) {
  clearTimeout(statusTimer);
  // A screen reader would repeat a text that is set again.
  if (find("#status").textContent !== text) find("#status").textContent = text;
  if (ms) statusTimer = setTimeout(showStatus, ms, "");
}

function updateTimer() {
  viewTimer.update(!document.hidden && isCardInViewport && !isLookingBack() && !sending);
}

const cardObserver = new IntersectionObserver((entries) => {
  isCardInViewport = entries.pop().isIntersecting;
  updateTimer();
});

// Fades the current sentence, and stops its timer, while the reader is looking back at earlier ones.
function showWhetherLookingBack() {
  const { classList } = find("main");
  if (classList.contains("looking-back") === isLookingBack()) return;
  classList.toggle("looking-back");
  find(".card").dataset.message = words.lookingBack;
  updateTimer();
}

// `button` is the one that was pressed. A text box's Send button has no name, and sends the text in place of a choice.
function submitAnswer(button) {
  const choice = button?.name ? button.value : undefined;
  if (sending) {
    const isStuck = sending.failures >= FAILURES_BEFORE_PLAIN_POST && navigator.onLine;
    if (isStuck && choice === sending.answer.choice) postAsPlainForm(sending.answer);
    return;
  }
  // The server would refuse this answer too, and would then start its own delay again.
  if (isDebouncing) return showStatus(words.tooFast, 2500);
  updateTimer();
  const answer = Object.fromEntries(new FormData(questionForm()));
  if (choice) {
    Object.assign(answer, { choice, seconds: viewTimer.seconds.toFixed(3) });
    delete answer.text;
  }
  send(answer);
}

// Goes to the next sentence after a scroll, and returns whether it did. A scroll that comes too soon gets no warning:
// it is usually the end of the one before.
function moveOn() {
  const next = sentenceButton("on");
  if (next && !sending && !isDebouncing) {
    submitAnswer(next);
    return true;
  }
  nudgeText(1);
  if (!next && !sending) showStatus(find(".hint").textContent, 2500);
  return false;
}

function send(answer, retried = false) {
  sendAndShowNext(answer, retried).catch(() => postAsPlainForm(answer));
}

// Leaves the page for the server's response. It does no harm if the answer has already been stored.
function postAsPlainForm(answer) {
  const form = Object.assign(document.createElement("form"), { method: "post", action: postAddress(), hidden: true });
  for (const [name, value] of Object.entries({ ...answer, retried: true })) {
    form.append(Object.assign(document.createElement("textarea"), { name, value }));
  }
  // If the server refuses the answer, the next page must not send it again.
  unsent.update({ answer: null });
  document.body.append(form);
  form.submit();
}

async function sendAndShowNext(answer, retried) {
  sending = { answer, failures: 0 };
  unsent.update({ answer });
  updateTimer();
  find("main").setAttribute("aria-busy", true);
  for (const button of choiceButtons()) {
    button.classList.toggle("chosen", button.value === answer.choice);
    button.setAttribute("aria-disabled", true);
  }
  // Whatever was typed from now on would not be sent.
  if (textBox()) textBox().readOnly = true;
  tiltCard(answer.choice ?? "");
  if (answer.choice === "on") liftText(MOVE_ON_PIXELS);
  showStatus("");
  statusTimer = setTimeout(showStatus, 600, words.waiting);
  let next = await fetchScreen(postAddress(), answer, retried);
  // While a plug-in model is deciding, the server holds each request for a while, so this loop needs no pause.
  while (next.matches(".waiting")) {
    showStatus(words.waiting);
    next = await fetchScreen(ownAddress());
  }
  showStatus("");
  // The draft and the time are kept: if the answer was refused, the same question comes back.
  unsent.update({ answer: null });
  showScreen(next);
  sending = null;
  startScreen();
}

// Returns the <main> that the server responds with, trying for as long as it takes. With no answer, it sends a GET.
async function fetchScreen(url, answer, retried) {
  for (let delay = 250; ; delay = Math.min(2 * delay, 3000)) {
    const controller = new AbortController();
    const timeout = setTimeout(() => controller.abort(), REQUEST_TIMEOUT_MS);
    const html = await fetch(url, {
      method: answer ? "POST" : "GET",
      body: answer && new URLSearchParams(retried ? { ...answer, retried } : answer),
      // Tells the server which read sentences the page has, so that it sends only the rest.
      headers: { "X-Column": find("main").dataset.column ?? "none" },
      signal: controller.signal,
    })
      // A response without X-Screen is not ours, but a proxy's error or a Wi-Fi login page.
      .then((response) => response.status < 500 && response.headers.has("X-Screen") && response.text())
      // The network failed or timed out. Any other error is the script's own, and trying again would not mend it.
      .catch(() => null);
    clearTimeout(timeout);
    if (html) return Object.assign(document.createElement("template"), { innerHTML: html }).content.firstElementChild;
    showStatus(answer ? words.unsaved : words.waiting);
    sending.failures += 1;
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

// Starts the timing and the debounce of the screen on display, and brings back what Reload interrupted.
function startScreen() {
  const isEnrolled = "enrolled" in find("main").dataset;
  // Drop ?start= from the address. Reload then opens no link again, and the computer's next user sees no recruiting id.
  if (isEnrolled) history.replaceState(null, "", ownAddress());
  const who = isEnrolled && whoIn(ownAddress()), token = questionForm()?.elements.token?.value;
  unsent = new SavedRecord("sessionStorage", who, token);
  viewTimer = new ViewTimer(who, token);
  isCardInViewport = true;
  updateTimer();
  cardObserver.disconnect();
  if (find(".card")) cardObserver.observe(find(".card"));
  placeRejectOnLeft();
  const { draft, answer } = unsent.read();
  if (draft && textBox()) textBox().value = draft;
  if (answer) send(answer, true);
  else if (debounce > 0) startDebounce();
}

function startDebounce() {
  const buttons = choiceButtons();
  isDebouncing = true;
  for (const button of buttons) button.setAttribute("aria-disabled", true);
  setTimeout(() => {
    isDebouncing = false;
    for (const button of buttons) button.removeAttribute("aria-disabled");
  }, 1000 * debounce);
}

function slideUp(element, pixels) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  element.animate({ transform: [`translateY(${pixels}px)`, "none"] }, { duration: 240, easing: "cubic-bezier(.2,.7,.3,1)" });
}

startScreen();

// Safari before 15.4 does not say which button submitted a form. Enter in a text box clicks Send, so it is seen here too.
let lastPressed;
addEventListener("click", async ({ target }) => {
  lastPressed = target.closest("button, [type=submit]");
  if (!target.dataset.copy) return;
  await navigator.clipboard.writeText(target.dataset.copy);
  showStatus(words.copied, 2000);
});
addEventListener("submit", (event) => {
  const form = event.target, button = event.submitter ?? lastPressed;
  if ("forgets" in form.dataset && button?.name !== "cancel") forgetPerson(whoIn(form.action));
  if (form !== questionForm()) return;
  submitAnswer(button);
  // This comes last, so that after an error above the browser posts the form itself.
  event.preventDefault();
});
addEventListener("input", ({ target }) => target === textBox() && unsent.update({ draft: target.value }));
listenForGestures({
  firstAvailable: (...choices) => !sending && choices.find(sentenceButton),
  choose: (choice) => submitAnswer(sentenceButton(choice)),
  moveOn,
});

// A scroll event does not bubble, so the column's is caught on its way down.
addEventListener("scroll", showWhetherLookingBack, { capture: true });
document.addEventListener("visibilitychange", updateTimer);
addEventListener("blur", updateTimer);
setInterval(updateTimer, TIMER_INTERVAL_MS);
addEventListener("pagehide", () => viewTimer.update(false));
// A page that Back restores from memory may show an old question, or the last person's.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
document.documentElement.classList.add("scripted");
