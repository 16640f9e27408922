import { useState } from "preact/hooks";
import { Check, Field, Rows } from "./widgets";

/** Values are settings as they are in the file. Keys that the form has no field for pass through untouched. */
export type Values = Record<string, any>;

interface Props {
  values: Values;
  onChange: (values: Values) => void;
}

/** changed returns values with one key set, or left out if it is empty. */
function changed(values: Values, key: string, value: any): Values {
  const { [key]: _, ...others } = values;
  const empty = !value || (typeof value === "object" && Object.keys(value).length === 0);
  return empty ? others : { ...values, [key]: value };
}

const isOn = (value: any) => /^(true|yes|on)$/i.test(value);
const listOf = (value: any): any[] => [value ?? []].flat();

const schemaKeys = ["target", "database", "schema"];
const fieldKeys = ["name", "storage", "catalog", ...schemaKeys, "continuous", "development", "schedule", "configuration", "mounts", "notifications"];

/** Form edits settings. stored are those in the file, unless the pipeline is new. */
export function Form({ values, stored, onChange }: Props & { stored?: Values }) {
  const set = (key: string) => (value: any) => onChange(changed(values, key, value));
  // A false that the file states may override another file.
  const check = (key: string) => (on: boolean) => (on || !(stored && key in stored) ? set(key)(on) : onChange({ ...values, [key]: false }));
  const place = (label: string, key: string, placeholder: string, warning: string) => (
    <Field label={label} value={values[key]} onInput={set(key)} placeholder={placeholder} warning={stored && values[key] != stored[key] ? warning : undefined} />
  );
  const anew = "Tables are built anew there. The old ones stay where they are.";
  const schedule = typeof values.schedule === "string" ? { cron: values.schedule } : (values.schedule ?? {});
  const setSchedule = (key: string) => (text: string) => {
    const edited = changed(schedule, key, text);
    set("schedule")(edited.timezone || stored?.schedule?.cron ? edited : edited.cron);
  };
  const notifications = listOf(values.notifications);
  const libraries = listOf(values.libraries);
  const plainLibraries = libraries.every((library) => typeof library === "string");
  const others = Object.keys(values).filter((key) => !fieldKeys.includes(key) && !(key === "libraries" && plainLibraries));
  return (
    <>
      <fieldset class="card">
        <legend>General</legend>
        {stored ? (
          place("Name", "name", "pipeline", "Tables that are already built belong to the old name, and only a pipeline of that name can update them.")
        ) : (
          <Field label="Name" required value={values.name} onInput={set("name")} help="Tables belong to this name, so it is best not changed later." />
        )}
        <div class="fields">
          {place("Catalog", "catalog", "main", anew)}
          {place("Schema", schemaKeys.find((key) => key in values || key in (stored ?? {})) ?? "schema", "default", anew)}
          {place("Storage", "storage", ".millrace", anew)}
          {plainLibraries && <ListField label="Sources" placeholder="every .sql file" items={libraries} onChange={set("libraries")} />}
        </div>
        <Check checked={isOn(values.continuous)} onChange={check("continuous")}>Continuous: an update keeps running</Check>
        <Check checked={isOn(values.development)} onChange={check("development")}>Always in development mode</Check>
      </fieldset>
      <fieldset class="card">
        <legend>Schedule</legend>
        <div class="fields">
          <Field label="Cron" value={schedule.cron} placeholder="none" help="Such as 30 6 * * MON-FRI, @daily or @every 15m" onInput={setSchedule("cron")} />
          <Field label="Time zone" value={schedule.timezone} placeholder="UTC" help="Such as Europe/Oslo" onInput={setSchedule("timezone")} />
        </div>
      </fieldset>
      <Pairs title="Configuration" noun="entry" columns={["Key", "Value"]} values={values.configuration ?? {}} onChange={set("configuration")} />
      <Pairs title="Mounts" noun="mount" columns={["Path or table in SQL", "Where it is"]} values={values.mounts ?? {}} onChange={set("mounts")} />
      <fieldset class="card">
        <legend>Notifications</legend>
        {notifications.map((notification, i) => (
          <div class="notification" key={`${i} of ${notifications.length}`}>
            <Notification values={notification ?? {}} onChange={(edited) => set("notifications")(notifications.with(i, edited))} />
            <button type="button" class="small" onClick={() => set("notifications")(notifications.toSpliced(i, 1))}>Remove this notification</button>
          </div>
        ))}
        <button type="button" class="quiet" onClick={() => set("notifications")([...notifications, { alerts: ["on-update-failure"] }])}>+ Add notification</button>
      </fieldset>
      {others.length > 0 && <small class="wrap">Also set, and kept as they are: {others.join(", ")}. The JSON view has them.</small>}
    </>
  );
}

// These two keep what was typed, which has half-written parts that the settings cannot.

function ListField({ items, onChange, ...labels }: { label: string; placeholder: string; items: string[]; onChange: (items: string[]) => void }) {
  const [text, setText] = useState(items.join(", "));
  return <Field {...labels} value={text} onInput={(typed) => (setText(typed), onChange(typed.split(/,(?![^{]*\})/).map((item) => item.trim()).filter(Boolean)))} />;
}

function Pairs({ title, noun, columns, values, onChange }: Props & { title: string; noun: string; columns: string[] }) {
  const [rows, setRows] = useState(() => Object.entries(values).map(([key, value]) => [key, String(value ?? "")]));
  return (
    <fieldset class="card">
      <legend>{title}</legend>
      <Rows noun={noun} columns={columns} rows={rows} onChange={(edited) => (setRows(edited), onChange(Object.fromEntries(edited.filter(([key]) => key))))} />
    </fieldset>
  );
}

const alerts = {
  "on-update-success": "An update succeeds",
  "on-update-failure": "An update fails",
  "on-update-fatal-failure": "It fails, and a retry cannot help",
  "on-flow-failure": "A flow fails",
};

function Notification({ values, onChange }: Props) {
  const set = (key: string) => (value: any) => onChange(changed(values, key, value));
  const chosen = listOf(values.alerts);
  const thresholds = values.thresholds ?? {};
  const threshold = (label: string, key: string, placeholder: string) => (
    <Field label={label} value={thresholds[key]} placeholder={placeholder} onInput={(limit) => set("thresholds")(changed(thresholds, key, limit))} />
  );
  return (
    <>
      <div class="fields">
        <ListField label="Email" placeholder="ops@example.com, …" items={listOf(values.email_recipients)} onChange={set("email_recipients")} />
        <Field label="Webhook" value={values.webhook} placeholder="https://…, or ${env.NAME}" onInput={set("webhook")} />
      </div>
      <div class="fields tight">
        {Object.entries(alerts).map(([alert, label]) => (
          <Check checked={chosen.includes(alert)} onChange={(on) => set("alerts")(on ? [...chosen, alert] : chosen.filter((other) => other !== alert))}>
            {label}
          </Check>
        ))}
      </div>
      <div class="fields three">
        {threshold("Rows dropped above", "dropped", "such as 5%")}
        {threshold("Rows rescued above", "rescued", "such as 1%")}
        {threshold("No new data for", "stale", "such as 6h")}
      </div>
      <ListField
        label="Those limits apply to"
        placeholder="every table"
        items={listOf(thresholds.datasets)}
        onChange={(datasets) => set("thresholds")(changed(thresholds, "datasets", datasets))}
      />
    </>
  );
}
