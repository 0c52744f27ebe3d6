#include "client/stored_status.h"

int summary_cache_read_rested(struct summary_cache *summaries, struct run_handle *handle,
                              json_t **out, struct error *err)
{
    AUTO_JSON json_t *summary = NULL;
    if (handle->gate && strlist_has(&summaries->shut_gates, handle->gate))
        return error_set(err, ERR_SYSTEM, "its cluster could not be asked, as above");
    if (handle->ops->read_summary(handle, &summary, err) < 0) {
        if (handle->gate && (err->kind == ERR_TRANSIENT || err->kind == ERR_SYSTEM))
            strlist_add(&summaries->shut_gates, handle->gate);
        return -1;
    }
    run_handle_rename_in_status(handle, summary);
    if (json_get_text(summary, "damage"))
        return error_set(err, ERR_DAMAGED, "%s", json_get_text(summary, "damage"));
    bool usable = json_get_text(summary, "created") && json_get_text(summary, "state");
    *out = usable ? STEAL(summary) : NULL;
    return 0;
}

void summary_cache_free(struct summary_cache *summaries)
{
    strlist_free(&summaries->shut_gates);
}
