#include "model/records.h"

#include <stdlib.h>

const char *run_state_name(enum run_state state)
{
    static const char *const names[] = { "starting", "running", "stopped", "succeeded", "failed" };
    return names[state];
}

const char *task_state_name(enum task_state state)
{
    static const char *const names[] = { "pending",  "running", "succeeded", "pruned",
                                         "diverged", "failed",  "cancelled", "paused" };
    return names[state];
}

const char *worker_state_name(enum worker_state state)
{
    static const char *const names[] = { "starting", "active", "draining", "retired", "lost" };
    return names[state];
}

void run_record_free(struct run_record *record)
{
    free(record->name);
    free(record->id);
    free(record->reason);
    free(record->steering);
    free(record->batch.lines.ambiguous_lines);
    free(record->batch.resume.explanation);
    free(record->batch.finish.failure);
    free(record->batch.omitted_flags);
    free(record->service.rollout_failure);
    buf_free(&record->packing);
    buf_free(&record->batch.lines.for_score);
    buf_free(&record->batch.lines.for_rungs);
    buf_free(&record->batch.lines.for_measures);
    *record = (struct run_record){ 0 };
}

void task_record_free(struct task_record *record)
{
    free(record->params);
    free(record->reason);
    free(record->metrics);
    free(record->measures);
    free(record->assessment.at_best);
    free(record->items);
    free(record->spellings);
    free(record->omitted_flags);
    buf_free(&record->journal);
    buf_free(&record->curve);
    buf_free(&record->rungs);
    buf_free(&record->stderr_tail);
    buf_free(&record->readers);
    *record = (struct task_record){ 0 };
}

void item_record_free(struct item_record *record)
{
    free(record->text);
    *record = (struct item_record){ 0 };
}

void worker_record_free(struct worker_record *record)
{
    free(record->handle);
    *record = (struct worker_record){ 0 };
}

void event_record_free(struct event_record *record)
{
    free(record->text);
    *record = (struct event_record){ 0 };
}

void log_record_free(struct log_record *record)
{
    buf_free(&record->data);
    *record = (struct log_record){ 0 };
}

void revision_record_free(struct revision_record *record)
{
    free(record->images);
    free(record->threads);
    buf_free(&record->submission);
    *record = (struct revision_record){ 0 };
}
