#include "client/summary_cache.h"

int roll_call_read_rested(struct roll_call *roll_call, struct site *site, json_t **out,
                          struct error *err)
{
    AUTO_JSON json_t *summary = NULL;
    if (site->gate && strlist_has(&roll_call->shut_gates, site->gate))
        return error_set(err, ERR_SYSTEM, "its cluster could not be asked, as above");
    if (site->ops->read_summary(site, &summary, err) < 0) {
        if (site->gate && (err->kind == ERR_TRANSIENT || err->kind == ERR_SYSTEM))
            strlist_add(&roll_call->shut_gates, site->gate);
        return -1;
    }
    site_rename_in_status(site, summary);
    if (json_get_text(summary, "damage"))
        return error_set(err, ERR_DAMAGED, "%s", json_get_text(summary, "damage"));
    bool usable = json_get_text(summary, "created") && json_get_text(summary, "state");
    *out = usable ? STEAL(summary) : NULL;
    return 0;
}

void roll_call_free(struct roll_call *roll_call)
{
    strlist_free(&roll_call->shut_gates);
}
