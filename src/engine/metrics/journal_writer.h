/* Writes the numbers that a task reports into its journal, and owns the task's metric readers. It
 * makes no decisions from the numbers. */
#pragma once

#include "engine/state.h"

/* Opens the journal in the task's record, unless it is already open. If the record comes from a
 * store of format 1, its reports of the run's current metric become the first rows. */
void journal_writer_open(const struct engine *engine, struct task *task);

/* True if the journal starts with rows from format 1. The task's other metrics are then only in its
 * log. */
bool journal_writer_is_imported(const struct task *task);

/* Returns the task's reader for a stream. It is made on first use, from saved state if there is
 * any. */
struct metric_reader *journal_writer_reader(const struct engine *engine, struct task *task,
                                            enum stream stream);

/* Masks the task's secrets in a line, appends it and sets `out`. Returns false if it has no values
 * left. */
bool journal_writer_add(const struct engine *engine, struct task *task, enum stream stream,
                        const struct metric_line *line, int64_t written_ms,
                        struct journal_entry *out);

/* Saves the state of the readers in the task's record. */
void journal_writer_save_readers(struct task *task);

/* Frees the readers and their saved state. */
void journal_writer_drop_readers(struct task *task);
