// What cannot wait for the server: keys, focus, and remembering the theme.

function remember(cookie, value) {
  document.cookie = `${cookie}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=lax`;
}

function switchTheme(cookie) {
  const theme = document.body.classList.contains("body--dark") ? "light" : "dark";
  remember(cookie, theme);
  return theme;
}

// A click leaves the focus on a row too, but that is no reason to hold the queue still.
function isOnKeys(event) {
  return event.type === "focusin"
    ? event.target.matches(":focus-visible")
    : event.currentTarget.contains(event.relatedTarget);
}

// Back in the queue, the keys go on from the thread that was opened.
window.addEventListener("click", (event) => {
  if (event.target.matches(".queue > a")) sessionStorage.opened = event.target.href;
});

// It is heard before Quasar closes a menu, so that one Escape does not do two things.
window.addEventListener(
  "keydown",
  (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector(".q-menu, .q-dialog")) return;
    const active = document.activeElement;
    const rows = [...document.querySelectorAll(".queue > a[href]")];
    const at = rows.indexOf(active);
    const arrows = { ArrowDown: 1, ArrowUp: -1 };
    const step = { j: 1, k: -1 }[event.key] ?? (at >= 0 ? arrows[event.key] : undefined);
    const from = at >= 0 ? at : rows.findIndex((row) => row.href === sessionStorage.opened);

    if (event.key === "Escape") {
      if (location.pathname === "/") active.blur();
      else if (document.referrer && history.length > 1) history.back();
      else location.assign("/");
    } else if (active.matches("[data-search]") && ["Enter", "ArrowDown"].includes(event.key)) {
      active.blur(); // the rows may still be those of the last search
    } else if (active.matches("input")) {
      return;
    } else if (event.key === "/") {
      document.querySelector("[data-search]")?.focus();
    } else if (step) {
      rows[Math.max(0, from + step)]?.focus();
    } else {
      return;
    }
    event.preventDefault();
  },
  { capture: true },
);
