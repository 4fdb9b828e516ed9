// The form, as urolens/server/report_form.py describes it.

/**
 * @typedef {string | number | null} Value
 * @typedef {[string, number[]]} RowKey An image's id, and a core's fragments.
 * @typedef {[string, object]} Edit The name of a function of the server's, and its keywords.
 * @typedef {(...edits: Edit[]) => void} Save
 * @typedef {[string, string, object]} Button Its label, and its edit to a row.
 * @typedef {[string, string][]} Choices Values and their names.
 *
 * @typedef {object} Row
 * @property {RowKey} key
 * @property {string} name
 * @property {string} place
 * @property {string} file
 * @property {string} thumbnail
 * @property {number[] | null} size The image's, in µm.
 * @property {number[] | null} box The core's, in µm.
 * @property {string[]} asked
 * @property {Record<string, Value>} own
 * @property {Record<string, Value>} proposed
 * @property {Record<string, Value>} model
 * @property {Record<string, Choices>} choices
 * @property {string[]} findings
 * @property {string} role
 * @property {boolean} is_confirmed
 * @property {string[]} problems
 * @property {string[]} notes
 * @property {[string, Button[]][]} questions
 * @property {Button[]} regroupings
 *
 * @typedef {object} Finding
 * @property {string} name
 * @property {string} answer
 * @property {boolean} is_present
 * @property {RowKey[]} rows
 *
 * @typedef {object} Report
 * @property {string} case_id
 * @property {string} organ
 * @property {string} specimen
 * @property {string} headline
 * @property {string} authorship
 * @property {boolean} is_confirmed
 * @property {string} colour
 * @property {string} model_headline
 * @property {string[]} columns
 * @property {Row[]} rows
 * @property {number} rows_left_out
 * @property {Record<string, string>} totals
 * @property {string[]} remarks
 * @property {{ own: Value, calculated: string, choices: Choices } | null} overall
 * @property {Finding[]} findings
 *
 * @typedef {object} Form
 * @property {Record<string, string>} headings
 * @property {Report[]} reports
 * @property {string} text
 * @property {boolean} is_draft
 * @property {boolean} is_busy
 */

export {};
