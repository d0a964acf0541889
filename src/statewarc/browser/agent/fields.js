// Form fields: what can be done to each, and with what value.

const BUTTONS = "button, input[type=submit], input[type=button], input[type=image], [role=button]";
const TYPED = { text: "", search: "", textarea: "", email: "reader@example.org", url: "https://example.org/", tel: "0" };
const PICKED = { date: 10, month: 7, "datetime-local": 16 }; // How much of an ISO time each takes.
const EXAMPLE = /(?:e\.g\.?|eg\.|for example|such as|try|z\. ?B\.|par ex\.|例如|比如|如：|例：)[\s:：,"“']*([^,，、"”')）…]+)/i;
const GROUP_REACH = 3;

export const isField = (element) => ["input", "select", "textarea"].includes(element.localName);

/** What the field itself suggests. With nothing, the crawler takes a word from the page. */
function suggestion(field) {
  if (field.type === "number") return field.getAttribute("min") ?? "1";
  return field.list?.querySelector("option")?.value || TYPED[field.type] || EXAMPLE.exec(field.placeholder ?? "")?.[1].trim() || "";
}

/** The [event, value] pairs that a field offers. `given` holds the user's values for it. */
export function fieldActions(field, given) {
  const type = isField(field) ? field.type : "textarea";
  if (field.readOnly || type === "radio" && field.checked) return [];
  if (type === "checkbox" || type === "radio") return [["click", ""]];
  if (field.localName === "select") {
    const options = [...field.options].filter((option) => !option.disabled && !option.selected);
    return (given ?? options.map((option) => option.value)).map((value) => ["change", value]);
  }
  if (type === "range") return (given ?? [field.min || "0", field.max || "100"]).map((value) => ["change", value]);
  if (type in PICKED) {
    const start = field.min || `${new Date().getFullYear()}-01-01T12:00`.slice(0, PICKED[type]);
    return (given ?? [start]).map((value) => ["change", value]);
  }
  return type in TYPED || type === "number" ? (given ?? [suggestion(field)]).map((value) => ["type", value]) : [];
}

const isEditor = (element) => element.isContentEditable && !element.parentElement?.isContentEditable;

export const takesInput = (element) =>
  isField(element) ? !element.matches(`${BUTTONS}, input[type=reset]`) : Boolean(isEditor(element));

/** The checkbox or radio that a label stands for, where the page hides the field itself. */
export function hiddenFieldOf(element) {
  const field = element.localName === "label" && element.control;
  const isChoice = field && !field.disabled && (field.type === "checkbox" || field.type === "radio");
  return isChoice && !field.checkVisibility({ visibilityProperty: true }) ? field : null;
}

/** The form, or else the small box, that ties a field to its buttons. */
export function groupOf(element) {
  if (element.form) return element.form;
  let box = element.parentElement;
  for (let reach = GROUP_REACH; box && reach > 0; reach--, box = box.parentElement) {
    if (box.querySelector(BUTTONS) && box.querySelector("input, select, textarea")) return box;
  }
  return null;
}

/** Set a value so that frameworks which watch the `value` property see a change by the user. */
export function setValue(field, value) {
  Reflect.set(globalThis[field.constructor.name]?.prototype ?? Object.getPrototypeOf(field), "value", value, field);
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Give each empty text field of a form a plausible value. */
export function fillForm(form, word, givenFor) {
  for (const field of form.querySelectorAll("input, textarea")) {
    const [event, value] = fieldActions(field, givenFor(field))[0] ?? [];
    if (event && event !== "click" && !field.value) setValue(field, value || word);
  }
}
