#include "client/stored_status.h"

int stored_status_read(struct run_handle *handle, struct run_status *status, struct error *err)
{
    AUTO_JSON json_t *json = NULL;
    if (handle->ops->read_stored_status(handle, &json, err) < 0)
        return -1;
    run_handle_rename_in_status(handle, json);
    run_status_decode(json, status);
    return 0;
}

int stored_status_scan_read(struct stored_status_scan *scan, struct run_handle *handle,
                            struct run_status *status, struct error *err)
{
    if (handle->login_key && strlist_has(&scan->unreachable, handle->login_key))
        return error_set(err, ERR_SYSTEM, "its cluster could not be asked, as above");
    if (stored_status_read(handle, status, err) < 0) {
        if (handle->login_key && (err->kind == ERR_TRANSIENT || err->kind == ERR_SYSTEM))
            strlist_add(&scan->unreachable, handle->login_key);
        return -1;
    }
    if (status->damage)
        return error_set(err, ERR_DAMAGED, "%s", status->damage);
    return status->created && status->state_name;
}

void stored_status_scan_free(struct stored_status_scan *scan)
{
    strlist_free(&scan->unreachable);
}
