// Turns keys, swipes and taps on a sentence into presses of its buttons, whose values are "accept", "reject" and "on"
// (the Next button). A swipe or a held key gives one answer at most.

const SWIPE_PIXELS = 64;
const TAP_MAX_PIXELS = 10;
const TAP_MAX_MS = 500;
// On iOS a swipe from the edge of the screen goes Back or Forward, so one that begins there must not also answer.
const EDGE_PIXELS = 32;
// A key stands for the first of its choices that the screen has.
const CHOICES_BY_KEY = { ArrowRight: ["accept", "on"], ArrowLeft: ["reject"] };
// How far each key scrolls the column. Space and Page Down go all the way back to the current sentence.
const PIXELS_BY_KEY = { ArrowUp: -60, PageUp: -240, ArrowDown: 60, PageDown: 1e6, " ": 1e6 };

// firstAvailable(...choices) returns the first choice that has a button, or nothing while an answer is being sent.
// choose(choice) presses that button. moveOn() presses Next if it can, and otherwise shows that it cannot.
function listenForGestures({ firstAvailable, choose, moveOn }) {
  listenForWheel(moveOn);
  listenForTouchScrolls(moveOn);

  addEventListener("keydown", (event) => {
    if (!find(".sentence") || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const choice = firstAvailable(...(CHOICES_BY_KEY[event.key] ?? [])), pixels = PIXELS_BY_KEY[event.key];
    const pressesFocusedButton = event.key === " " && event.target.closest?.("button");
    if (!choice && (!pixels || pressesFocusedButton || scrollsPage(pixels))) return;
    event.preventDefault();
    if (choice) {
      if (!event.repeat) choose(choice);
    } else if (pixels < 0 || isLookingBack()) {
      if (!scrollColumn(pixels)) nudgeText(pixels);
    } else if (!event.repeat) {
      moveOn();
    }
  });

  // The choice that a sideways drag stands for, or "". Only a screen with a Reject button takes sideways swipes.
  function swipedChoice(dx, dy) {
    if (Math.abs(dx) < SWIPE_PIXELS || Math.abs(dx) <= Math.abs(dy) || !firstAvailable("reject")) return "";
    return dx > 0 ? firstAvailable("accept", "on") : "reject";
  }

  let drag;
  addEventListener("pointerdown", ({ isPrimary, button, target, clientX, clientY, timeStamp }) => {
    // The area around the buttons is left out: a finger that just misses one must not give the opposite answer.
    const isOnSentence = target.closest(".sentence form") && !target.closest(".options");
    const isAtEdge = Math.min(clientX, innerWidth - clientX) < EDGE_PIXELS;
    const mayAnswer = isPrimary && button === 0 && isOnSentence && !isAtEdge && firstAvailable("accept", "on");
    drag = mayAnswer ? { x: clientX, y: clientY, screen: find("main"), startedAt: timeStamp } : null;
  });
  addEventListener("pointermove", ({ clientX, clientY }) => {
    if (drag?.screen !== find("main") || !firstAvailable("accept", "on")) return;
    const dx = clientX - drag.x;
    drag.screen.classList.add("dragging");
    tiltCard(swipedChoice(dx, clientY - drag.y), dx);
  });
  function endDrag({ type, clientX, clientY, timeStamp }) {
    const start = drag;
    drag = null;
    if (start?.screen !== find("main") || !firstAvailable("accept", "on")) return;
    start.screen.classList.remove("dragging");
    tiltCard("");
    if (type === "pointercancel") return;
    const dx = clientX - start.x, dy = clientY - start.y;
    const isTap = Math.hypot(dx, dy) < TAP_MAX_PIXELS && timeStamp - start.startedAt < TAP_MAX_MS;
    const choice = isTap ? firstAvailable("on") : swipedChoice(dx, dy);
    if (isTap && isLookingBack()) find(".column").scrollTop = 0;
    else if (choice) choose(choice);
  }
  addEventListener("pointerup", endDrag);
  addEventListener("pointercancel", endDrag);
}

// Moves the sentence's card sideways and colours it, while it is dragged or an answer is being sent. "" puts it back.
function tiltCard(choice, pixels = { accept: 32, reject: -32 }[choice] ?? 0) {
  const card = find(".card");
  if (!card) return;
  card.dataset.choice = choice;
  card.style.setProperty("--offset", `${pixels}px`);
  card.style.setProperty("--tilt", `${pixels / 50}deg`);
}

// Puts Reject on the left, the side of its swipe and its key. The element is moved, so that Tab follows what is seen.
// A right-to-left page has it there already.
function placeRejectOnLeft() {
  const reject = find(".sentence [value=reject]");
  if (document.dir !== "rtl") reject?.parentElement.prepend(reject);
}
