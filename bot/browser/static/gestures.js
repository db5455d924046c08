// Turns keys, scrolls, swipes and taps on a sentence into presses of its buttons, whose values are "accept", "reject"
// and "on" (the Next button). Each gesture remembers the screen that it began on, so that it gives one answer at most.
// The server joins this file and page.js into one module.

const SWIPE_PIXELS = 64;
const SCROLL_PIXELS = 40;
const TAP_MAX_PIXELS = 10;
const TAP_MAX_MS = 500;
// A trackpad keeps scrolling after the fingers lift, so a new scroll begins only after a pause this long.
const WHEEL_PAUSE_MS = 180;
// A key stands for the first of its choices that the screen has.
const CHOICES_BY_KEY = { ArrowRight: ["accept", "on"], ArrowLeft: ["reject"], ArrowDown: ["on"], PageDown: ["on"], " ": ["on"] };

// firstAvailable(...choices) returns the first choice that has a button, or nothing while an answer is being sent.
// choose(choice) presses that button. tiltCard(choice, pixels, dragging) moves the sentence's card.
function listenForGestures({ firstAvailable, choose, tiltCard }) {
  const currentScreen = () => document.querySelector("main");

  // Scrolling down means Next only when there is nothing left to scroll to.
  function isScrolledToEnd() {
    const column = document.querySelector(".column");
    const buttons = document.querySelector(".options");
    // The column is laid out in reverse, so its scrollTop is 0 at the end and negative above it.
    return column && column.scrollTop > -2 && buttons.getBoundingClientRect().bottom < innerHeight + 2;
  }

  addEventListener("keydown", (event) => {
    const choice = firstAvailable(...(CHOICES_BY_KEY[event.key] ?? []));
    if (!choice || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const pressesFocusedButton = event.key === " " && event.target.closest?.("button");
    const scrollsPage = !/Left|Right/.test(event.key) && !isScrolledToEnd();
    if (pressesFocusedButton || scrollsPage) return;
    event.preventDefault();
    if (!event.repeat) choose(choice);
  });

  // This listener must not be passive: it would then run after the page had scrolled, and find the page at its end.
  let wheel = { lastEventAt: -Infinity };
  addEventListener("wheel", ({ deltaY, deltaMode, ctrlKey, timeStamp }) => {
    if (timeStamp - wheel.lastEventAt > WHEEL_PAUSE_MS) wheel = { pixels: 0, screen: isScrolledToEnd() && currentScreen() };
    wheel.lastEventAt = timeStamp;
    // Some wheels count in lines or pages, and one of those is a whole scroll.
    wheel.pixels += deltaMode ? deltaY * SCROLL_PIXELS : deltaY;
    // Zooming or scrolling up cancels the gesture.
    if (ctrlKey || deltaY < 0) wheel.screen = null;
    if (wheel.screen === currentScreen() && wheel.pixels >= SCROLL_PIXELS && firstAvailable("on")) {
      wheel.screen = null;
      choose("on");
    }
  }, { passive: false });

  // A swipe up needs touch events, because the browser cancels the pointer events of what it takes for a scroll.
  let touch;
  addEventListener("touchstart", ({ touches }) => {
    const mayAnswer = touches.length === 1 && visualViewport.scale < 1.05 && isScrolledToEnd();
    touch = mayAnswer ? { x: touches[0].clientX, y: touches[0].clientY, screen: currentScreen() } : null;
  }, { passive: true });
  addEventListener("touchend", ({ changedTouches: [{ clientX, clientY }] }) => {
    if (touch?.screen !== currentScreen()) return;
    const pixelsUp = touch.y - clientY;
    if (pixelsUp >= SCROLL_PIXELS && pixelsUp > Math.abs(clientX - touch.x) && firstAvailable("on")) choose("on");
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
    const mayAnswer = isPrimary && button === 0 && isOnSentence && firstAvailable("accept", "on");
    drag = mayAnswer ? { x: clientX, y: clientY, screen: currentScreen(), startedAt: timeStamp } : null;
  });
  addEventListener("pointermove", ({ clientX, clientY }) => {
    if (drag?.screen !== currentScreen() || !firstAvailable("reject")) return;
    const dx = clientX - drag.x;
    tiltCard(swipedChoice(dx, clientY - drag.y), dx, true);
  });
  function endDrag({ type, clientX, clientY, timeStamp }) {
    const start = drag;
    drag = null;
    if (start?.screen !== currentScreen() || !firstAvailable("accept", "on")) return;
    const dx = clientX - start.x, dy = clientY - start.y;
    const isTap = Math.hypot(dx, dy) < TAP_MAX_PIXELS && timeStamp - start.startedAt < TAP_MAX_MS;
    const choice = isTap ? firstAvailable("on") : swipedChoice(dx, dy);
    if (choice && type === "pointerup") choose(choice);
    else tiltCard("");
  }
  addEventListener("pointerup", endDrag);
  addEventListener("pointercancel", endDrag);
}
