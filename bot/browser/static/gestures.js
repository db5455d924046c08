// Swipes, scrolls, taps and keys, each as the button that it stands for. One gesture gives one answer at most.
const SWIPE = 64, SLOP = 10, SCROLL = 40;
// A trackpad coasts on after the fingers lift, so a new scroll begins only after a pause this long.
const WHEEL_PAUSE_MS = 180;
const KEYS = { ArrowRight: ["accept", "on"], ArrowLeft: ["reject"], ArrowDown: ["on"], PageDown: ["on"], " ": ["on"] };

// `offered` gives the first of these choices that the screen has, if it takes an answer now.
function gestures({ offered, choose, lean }) {
  const screen = () => document.querySelector("main");

  // To scroll is to move on only when there is nothing left to scroll to.
  function atEnd() {
    const column = document.querySelector(".column"), buttons = document.querySelector(".options");
    return column && column.scrollTop > -2 && buttons.getBoundingClientRect().bottom < innerHeight + 2;
  }

  addEventListener("keydown", (event) => {
    const { key } = event, choice = offered(...(KEYS[key] ?? []));
    if (!choice || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if ((key === " " && event.target.closest?.("button")) || (!/Left|Right/.test(key) && !atEnd())) return;
    event.preventDefault();
    if (!event.repeat) choose(choice);
  });

  // A passive listener would be called after the page had scrolled, and find it at its end.
  let wheel = { at: -Infinity };
  addEventListener("wheel", ({ deltaY, deltaMode, ctrlKey, timeStamp }) => {
    if (timeStamp - wheel.at > WHEEL_PAUSE_MS) wheel = { distance: 0, on: atEnd() && screen() };
    wheel.at = timeStamp;
    wheel.distance += deltaMode ? deltaY * SCROLL : deltaY;
    if (ctrlKey || deltaY < 0) wheel.on = null;
    if (wheel.on === screen() && wheel.distance >= SCROLL && offered("on")) {
      wheel.on = null;
      choose("on");
    }
  }, { passive: false });

  // The browser cancels a pointer that it takes for a scroll, but still reports the touch.
  let touch;
  addEventListener("touchstart", ({ touches }) => {
    touch = touches.length === 1 && visualViewport.scale < 1.05 && atEnd() && { x: touches[0].clientX, y: touches[0].clientY, on: screen() };
  }, { passive: true });
  addEventListener("touchend", ({ changedTouches: [{ clientX, clientY }] }) => {
    const up = touch?.on === screen() ? touch.y - clientY : 0;
    if (up >= SCROLL && up > Math.abs(clientX - touch.x) && offered("on")) choose("on");
  });

  let drag;
  const toward = (dx, dy) => Math.abs(dx) > Math.abs(dy) && offered("reject") && (dx > 0 ? offered("accept", "on") : "reject");
  addEventListener("pointerdown", (event) => {
    // A finger that just misses a button must not give the opposite answer.
    const takes = event.isPrimary && !event.button && !event.target.closest(".options") && offered("accept", "on");
    drag = takes && event.target.closest(".sentence form") && { x: event.clientX, y: event.clientY, on: screen(), at: event.timeStamp };
  });
  addEventListener("pointermove", ({ clientX, clientY }) => {
    if (drag?.on !== screen() || !offered("reject")) return;
    const dx = clientX - drag.x;
    lean((Math.abs(dx) >= SWIPE && toward(dx, clientY - drag.y)) || "", dx, true);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, ({ clientX, clientY, timeStamp }) => {
      const began = drag;
      drag = null;
      if (began?.on !== screen() || !offered("accept", "on")) return;
      const dx = clientX - began.x, dy = clientY - began.y;
      const tapped = Math.hypot(dx, dy) < SLOP && timeStamp - began.at < 500;
      const choice = type === "pointerup" && (tapped ? offered("on") : Math.abs(dx) >= SWIPE && toward(dx, dy));
      if (choice) choose(choice);
      else lean("");
    });
  }
}
