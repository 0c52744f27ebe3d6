/* Sees to it that a task which was interrupted ends with the reports of an undisturbed one.
 * metric/series.h drops those that it makes again, and this has it make those that it skipped: a
 * script that was interrupted between a save and its report goes on with the next epoch. */
#pragma once

#include "engine/state.h"

/* Call as each attempt begins, with the commit that it is given. */
void resume_check_begin(struct engine *engine, struct task *task, const struct commit *start);

/* Call with each row that the attempt adds to the journal. */
void resume_check_note_epoch(struct task *task, const struct journal_row *row);

/* True if the attempt was given working files, and its epochs show that it began at the start. */
bool resume_check_redid_all(const struct task *task);

/* Each sets `rewinding` if a report was skipped, and an earlier start can make up for it. */
void resume_check_on_report(struct engine *engine, struct task *task);
void resume_check_on_ending_well(struct engine *engine, struct task *task);
