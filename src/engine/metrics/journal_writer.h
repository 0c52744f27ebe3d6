/* Puts the numbers that a task gives into its journal. It decides nothing by them. */
#pragma once

#include "engine/state.h"

/* Opens the journal that the row holds, unless that has been done. Reports that a store of format 1
 * holds become its first rows, if they are of the run's present metric. */
void journal_writer_open(const struct engine *engine, struct task *task);

/* True if it has such rows. Its other metrics are then only in its log. */
bool journal_writer_is_imported(const struct task *task);

/* The stream's reader, which is made on first use, from its saved state if there is any. */
struct metric_reader *journal_writer_reader(const struct engine *engine, struct task *task,
                                            enum stream stream);

/* Adds a line that has values, without the task's secrets. False if nothing of it is left. */
bool journal_writer_add(const struct engine *engine, struct task *task, enum stream stream,
                        const struct metric_line *line, struct journal_entry *out);

/* Saves the readers' state in the row. */
void journal_writer_save_readers(struct task *task);

void journal_writer_drop_readers(struct task *task);
