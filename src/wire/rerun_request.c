#include "wire/rerun_request.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"

void rerun_request_code(struct codec *codec, struct rerun_request *request)
{
    codec_text(codec, &request->dir);
    codec_bytes(codec, &request->frame);
    codec_texts(codec, &request->words);
    codec_int(codec, &request->history.run_created_ms);
    codec_int(codec, &request->history.started_ms);
    codec_int(codec, &request->history.ended_ms);
}

char *rerun_download_name(struct folder_id folder)
{
    return xasprintf("download-%d-%" PRId64, (int)folder.kind, folder.task);
}

char *rerun_line_new(const char *program, const char *run, int64_t task)
{
    struct buf line = { 0 };
    text_add_shell_word(&line, program);
    buf_adds(&line, " rerun ");
    text_add_shell_word(&line, run);
    buf_addf(&line, " %s", task_word(task).text);
    return buf_steal(&line);
}
