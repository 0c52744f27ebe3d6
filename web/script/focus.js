// Keeps the keyboard's focus in place while the page redraws itself.

const CONTROLS = "a[href], button, input, select, summary, [tabindex]";

const canTakeFocus = (control) =>
  control.isConnected && !control.disabled && control.checkVisibility();

// Calls `change`, which may replace, move or hide anything inside `element`. If the control that
// has the focus is lost, its successor gets it: the control with the same "data-key", or else the
// same text, or else the same place. If none is left, the nearest control before `element` gets it.
function keepFocus(element, change) {
  const old = document.activeElement;
  if (old === element || !element.contains(old)) return change();
  const place = [...element.querySelectorAll(CONTROLS)].indexOf(old);
  change();
  const holder = document.activeElement;
  if (holder !== document.body && canTakeFocus(holder)) return;
  const controls = [...element.querySelectorAll(CONTROLS)];
  const nameOf = (control) => `${control.tagName} ${control.dataset.key ?? control.textContent}`;
  const isSame = (control) => nameOf(control) === nameOf(old);
  const near = [...controls.slice(0, place + 1).reverse(), ...controls.slice(place + 1)];
  const successor = [old, ...near.filter(isSame), ...near].find(canTakeFocus);
  (successor ?? controlBefore(element))?.focus({ preventScroll: true });
}

function controlBefore(element) {
  const isBefore = (control) =>
    control.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING;
  return [...document.querySelectorAll(CONTROLS)]
    .findLast((control) => control.tabIndex >= 0 && isBefore(control) && canTakeFocus(control));
}

// Returns a listener for "keydown" that calls the action named after the key. All other keys, and
// all with Ctrl, Alt or Cmd, remain the browser's.
function keyListener(actions) {
  return (event) => {
    const { key, ctrlKey, altKey, metaKey } = event;
    if (ctrlKey || altKey || metaKey || !Object.hasOwn(actions, key)) return;
    event.preventDefault();
    actions[key](event);
  };
}
