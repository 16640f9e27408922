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

const listOf = (value: any): any[] => [value ?? []].flat();

export function Form({ values, onChange }: Props) {
  const set = (key: string) => (value: any) => onChange(changed(values, key, value));
  const field = (label: string, key: string, placeholder: string, help?: string) => (
    <Field label={label} value={values[key]} onInput={set(key)} placeholder={placeholder} help={help} />
  );
  const schedule = typeof values.schedule === "string" ? { cron: values.schedule } : (values.schedule ?? {});
  const notifications = listOf(values.notifications);
  const libraries = listOf(values.libraries);
  return (
    <>
      <fieldset class="card">
        <legend>General</legend>
        <div class="fields">
          {field("Name", "name", "pipeline", "Tables belong to this name.")}
          {field("Storage", "storage", ".millrace")}
          {field("Catalog", "catalog", "main")}
          {field("Schema", ["target", "database"].find((key) => key in values) ?? "schema", "default")}
          {libraries.every((library) => typeof library === "string") && <ListField label="Sources" placeholder="every .sql file" items={libraries} onChange={set("libraries")} />}
          {field("Engine", "engine", "duckdb, or sc://host:port")}
        </div>
        <Check checked={values.continuous === true} onChange={set("continuous")}>Continuous: an update keeps running</Check>
        <Check checked={values.development === true} onChange={set("development")}>Always in development mode</Check>
      </fieldset>
      <fieldset class="card">
        <legend>Schedule</legend>
        <div class="fields">
          <Field label="Cron" value={schedule.cron} placeholder="30 6 * * MON-FRI" onInput={(cron) => set("schedule")(changed(schedule, "cron", cron))} />
          <Field label="Time zone" value={schedule.timezone} placeholder="UTC" onInput={(zone) => set("schedule")(changed(schedule, "timezone", zone))} />
        </div>
      </fieldset>
      <Pairs title="Configuration" noun="entry" columns={["Key", "Value"]} values={values.configuration ?? {}} onChange={set("configuration")} />
      <Pairs title="Mounts" noun="mount" columns={["Path or table in SQL", "Where it is"]} values={values.mounts ?? {}} onChange={set("mounts")} />
      <fieldset class="card">
        <legend>Notifications</legend>
        {notifications.map((notification, i) => (
          <div class="notification" key={`${i} of ${notifications.length}`}>
            <Notification values={notification ?? {}} onChange={(edited) => set("notifications")(notifications.with(i, edited))} />
            <button type="button" class="small" onClick={() => set("notifications")(notifications.toSpliced(i, 1))}>Remove</button>
          </div>
        ))}
        <button type="button" class="quiet" onClick={() => set("notifications")([...notifications, { alerts: ["on-update-failure"] }])}>+ Add notification</button>
      </fieldset>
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
        <Field label="Webhook" value={values.webhook} placeholder="https://…" onInput={set("webhook")} />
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
    </>
  );
}
