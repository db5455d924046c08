// What a vertical gesture does to the text on a sentence's screen, whether it comes from a wheel, a finger or a key.
//
// Scrolling up looks back through the column of sentences already read. Scrolling down first returns to the current
// sentence and its buttons. Past that end it lifts the text, and a lift of MOVE_ON_PIXELS moves on to the next sentence.

const MOVE_ON_PIXELS = 40;
// A reader who has scrolled back by less than this, about one line, is still on the current sentence.
const LOOK_BACK_PIXELS = 32;
// How far the text gives way to a gesture that cannot move it, and the most that it follows one that can.
const NUDGE_PIXELS = 12;
const MAX_LIFT_PIXELS = 120;
// Lifted text settles back once the wheel or the keys have rested for this long.
const SETTLE_MS = 700;
// Wheel events with no pause this long between them are one scroll.
const WHEEL_PAUSE_MS = 180;
// One long scroll moves on at most this often, so that a single turn of the wheel cannot pass over a sentence.
const WHEEL_REPEAT_MS = 600;
// A trackpad keeps scrolling, ever more slowly, after the fingers lift. A scroll is taken to be coasting like that if
// its distance in the last COAST_WINDOW_MS is less than COAST_RATIO of its distance in the window before.
const COAST_WINDOW_MS = 250;
const COAST_RATIO = 0.85;

const find = (selector) => document.querySelector(selector);

// The column is laid out in reverse, so its scrollTop is 0 at the end and negative above it.
const isLookingBack = () => (find(".column")?.scrollTop ?? 0) < -LOOK_BACK_PIXELS;
// With a long sentence or large text, the page itself scrolls.
const areButtonsInView = () => find(".options").getBoundingClientRect().bottom < innerHeight + 2;
const isAtEnd = () => !isLookingBack() && areButtonsInView();
// Whether a scroll in this direction, downwards if positive, moves the whole page before it moves the column.
const scrollsPage = (direction) => (direction < 0 ? scrollY > 0 : !isLookingBack() && !areButtonsInView());

// Scrolls the column by this many pixels, downwards if positive. Returns whether it moved.
function scrollColumn(pixels) {
  const column = find(".column"), before = column.scrollTop;
  column.scrollTop = before + pixels;
  return column.scrollTop !== before;
}

let settleTimer;
// Shifts the column and the current sentence up by this many pixels, until `ms` have passed if that is given.
function liftText(pixels, ms) {
  clearTimeout(settleTimer);
  const limited = Math.max(-NUDGE_PIXELS, Math.min(pixels, MAX_LIFT_PIXELS));
  find("main").style.setProperty("--lift", `${-limited}px`);
  if (ms) settleTimer = setTimeout(liftText, ms, 0);
}

// Shows that a gesture was noticed, though it can do nothing. `direction` is positive for a scroll down.
function nudgeText(direction) {
  liftText(Math.sign(direction) * NUDGE_PIXELS, WHEEL_PAUSE_MS);
}

// moveOn() goes to the next sentence if that is possible now, and returns whether it did.
function listenForWheel(moveOn) {
  let recentEvents = [];
  let liftedPixels = 0;
  // When the present scroll last moved on, or last had text to scroll.
  let movedAt = -Infinity;

  function isCoasting(now) {
    const distanceSince = (ms) => recentEvents.reduce((sum, { at, pixels }) => sum + (now - at < ms ? pixels : 0), 0);
    const latest = distanceSince(COAST_WINDOW_MS);
    return latest < COAST_RATIO * (distanceSince(2 * COAST_WINDOW_MS) - latest);
  }

  // This listener must not be passive: it would then run after the page had scrolled, and find the page at its end.
  addEventListener("wheel", ({ deltaY, deltaMode, ctrlKey, target, timeStamp: now }) => {
    if (!find(".sentence") || ctrlKey || !deltaY) return;
    // Some wheels count in lines or pages, and one of those is enough to move on.
    const pixels = deltaMode ? deltaY * MOVE_ON_PIXELS : deltaY;
    const pause = now - (recentEvents[0]?.at ?? -Infinity);
    if (pause > SETTLE_MS) liftedPixels = 0;
    if (pause > WHEEL_PAUSE_MS) [recentEvents, movedAt] = [[], -Infinity];
    recentEvents = [{ at: now, pixels }, ...recentEvents.filter(({ at }) => now - at < 2 * COAST_WINDOW_MS)];

    if (pixels < 0 || !isAtEnd()) {
      [liftedPixels, movedAt] = [0, now];
      scrollText(pixels, target, nudgeText);
    } else if (now - movedAt < WHEEL_REPEAT_MS) {
      if (!scrollColumn(pixels)) nudgeText(pixels);
    } else if (!isCoasting(now)) {
      liftedPixels += pixels;
      if (liftedPixels < MOVE_ON_PIXELS) return liftText(liftedPixels, SETTLE_MS);
      liftedPixels = 0;
      if (moveOn()) movedAt = now;
    }
  }, { passive: false });
}

// Makes a scroll that began on `target` move the column, unless the browser is scrolling the column or the page itself.
// Calls onBlocked(pixels) if there is nothing to scroll.
function scrollText(pixels, target, onBlocked) {
  const column = find(".column");
  const isNative = column.contains(target) ? column.scrollHeight > column.clientHeight : scrollsPage(pixels);
  if (!isNative && !scrollColumn(pixels)) onBlocked(pixels);
}

// Touch events are needed here, because the browser cancels the pointer events of what it takes for a scroll.
function listenForTouchScrolls(moveOn) {
  let touch;
  const isCurrent = () => touch?.screen === find("main");

  addEventListener("touchstart", ({ touches, target }) => {
    const isScroll = find(".sentence") && touches.length === 1 && visualViewport.scale < 1.05;
    const { clientX: x, clientY: y } = touches[0];
    touch = isScroll ? { x, y, lastY: y, target, screen: find("main"), mayMoveOn: isAtEnd() } : null;
    liftText(0);
  }, { passive: true });

  addEventListener("touchmove", ({ touches: [{ clientX, clientY }] }) => {
    if (!isCurrent()) return;
    const step = touch.lastY - clientY, pixelsUp = touch.y - clientY;
    const isVertical = Math.abs(pixelsUp) > Math.abs(clientX - touch.x);
    touch.lastY = clientY;
    // A swipe that has looked back is returning to the sentence, and does not go past it.
    if (isLookingBack()) touch.mayMoveOn = false;
    touch.lifted = isVertical && touch.mayMoveOn ? Math.max(0, pixelsUp) : 0;
    touch.screen.classList.add("dragging");
    liftText(touch.lifted);
    if (isVertical && step && !touch.lifted) scrollText(step, touch.target, () => liftText(Math.sign(pixelsUp) * NUDGE_PIXELS));
  }, { passive: true });

  function endTouch({ type }) {
    if (!isCurrent()) return;
    touch.screen.classList.remove("dragging");
    if (type === "touchend" && touch.lifted >= MOVE_ON_PIXELS) moveOn();
    else liftText(0);
    touch = null;
  }
  addEventListener("touchend", endTouch);
  addEventListener("touchcancel", endTouch);
}
