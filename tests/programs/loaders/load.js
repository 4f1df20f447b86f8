// node load.js KIND LANGUAGE FILE prints what the library shows for each message, as JSON. It fails where the library does.
import { readFileSync } from "node:fs";
import { FluentBundle, FluentResource } from "@fluent/bundle";
import { baseCompile } from "@intlify/message-compiler";
import { createProcessor } from "@mdx-js/mdx";
import i18next from "i18next";
import { IntlMessageFormat } from "intl-messageformat";

const [kind, language, file] = process.argv.slice(2);
const text = readFileSync(file, "utf8");
const COUNTS = [0, 1, 2, 5, 21, 100];
// Every argument has a value that a test can find again.
const values = (count) =>
  new Proxy({}, { has: () => true, get: (_, name) => (/^(count|n|total|limit|kb|mb)$/.test(String(name)) ? count : `⟦${String(name)}⟧`) });
const leaves = (node, path = []) =>
  typeof node === "string" ? [[path.join("."), node]] : Object.entries(node ?? {}).flatMap(([key, inner]) => leaves(inner, [...path, key]));
const forEachCount = (entries, show) =>
  Object.fromEntries(entries.flatMap(([key, message]) => COUNTS.map((count) => [`${key} ${count}`, show(message, count)])));
const fail = (error) => {
  throw error;
};

const loaders = {
  async i18next() {
    const translation = JSON.parse(text);
    await i18next.init({
      lng: language,
      fallbackLng: false,
      resources: { [language]: { translation } },
      saveMissing: true,
      missingKeyHandler: (_, __, key) => fail(new Error(`${key} is missing`)),
      missingInterpolationHandler: (_, [, name]) => `⟦${name.trim()}⟧`,
      showSupportNotice: false,
    });
    const stem = (key) => key.replace(/_(zero|one|two|few|many|other)$/, "");
    const keys = new Set(leaves(translation).map(([key]) => (i18next.exists(`${stem(key)}_one`) ? stem(key) : key)));
    return forEachCount([...keys].map((key) => [key, key]), (key, count) => i18next.t(key, { count }));
  },
  icu() {
    const messages = leaves(JSON.parse(text)).filter(([key]) => !key.startsWith("@") && !/\.(zero|one|two|few|many)$/.test(key));
    return forEachCount(messages, (message, count) =>
      new IntlMessageFormat(message, language, {}, { ignoreTag: true }).format(values(count)),
    );
  },
  vue() {
    const shown = (node) =>
      node.key && node.type !== 6 ? `⟦${node.key}⟧` : node.type === 6 ? `⟦@${node.key.value}⟧` : (node.cases ?? node.items ?? []).map(shown).join(node.cases ? "⟦|⟧" : "");
    const parsed = (message) => baseCompile(message, { onError: fail, jit: true, optimize: false }).ast.body;
    return Object.fromEntries(leaves(JSON.parse(text)).map(([key, message]) => [key, shown(parsed(message))]));
  },
  fluent() {
    const functions = { DATETIME: () => "⟦date⟧" };
    const [bundle, resource] = [new FluentBundle(language, { useIsolating: false, functions }), new FluentResource(text)];
    bundle.addResource(resource).forEach(fail);
    const patterns = resource.body
      .filter(({ id }) => id[0] !== "-")
      .flatMap(({ id, value, attributes }) => [[id, value], ...Object.entries(attributes).map(([name, one]) => [`${id}.${name}`, one])])
      .filter(([, pattern]) => pattern !== null);
    const names = [...text.matchAll(/\$([\w-]+)/g)].map(([, name]) => name);
    const given = (count) => Object.fromEntries(names.map((name) => [name, values(count)[name]]));
    return forEachCount(patterns, (pattern, count) => bundle.formatPattern(pattern, given(count)));
  },
  mdx() {
    const shown = (node) =>
      node.type === "text" ? [] : [`⟦${node.type} ${node.name ?? node.url ?? node.value ?? ""}⟧`, ...(node.children ?? []).flatMap(shown)];
    return { page: shown(createProcessor().parse(text)).join("") };
  },
};
console.log(JSON.stringify(await loaders[kind]()));
