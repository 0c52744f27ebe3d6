#include "coordinator/api/results_file.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fs.h"
#include "coordinator/api/api_read.h"
#include "coordinator/api_types/task_row.h"
#include "wire/folder_transfer.h"

int results_file_make(struct loaded_run *run, struct buf *out, struct error *err)
{
    buf_addc(out, '[');
    for (int64_t after = FIRST_TASK - 1;;) {
        AUTO_JSON json_t *request =
            json_pack("{sb sI}", "by_trial", true, "after", (json_int_t)after);
        AUTO_JSON json_t *answer = json_object();
        if (api_read_tasks(run, &(struct api_call){ .request = request, .answer = answer }, err) <
            0)
            return -1;
        const json_t *page = json_object_get(answer, "tasks");
        if (json_array_size(page) == 0)
            break;
        for (size_t i = 0; i < json_array_size(page); i++) {
            struct task_row row = task_row_decode(json_array_get(page, i));
            buf_adds(out, after < FIRST_TASK ? "" : ",\n ");
            after = row.repeats ? row.trial : row.task;
            json_add(out, task_row_make_public(&row));
        }
    }
    buf_adds(out, "]\n");
    return 0;
}

int results_file_send(const struct buf *text, struct connection *connection, struct error *err)
{
    char name[] = RESULTS_FILE;
    struct tree_entry entry = {
        .path = name, .kind = TREE_FILE, .mode = 0644, .size = (int64_t)text->len
    };
    AUTO_FD int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0 || pwrite(fd, text->data, text->len, 0) != (ssize_t)text->len)
        return error_errno(err, errno, "hold the results in memory");
    return transfer_send_entry(connection, &entry, fd, err);
}
