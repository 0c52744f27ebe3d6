#include "cli/view/curve_rows.h"

#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "term/csv_writer.h"

#define CSV_HEADER "task,step,value,time,source"

static json_t *encode_point(const struct task_curve *curve, size_t index, const char *source)
{
    struct task_curve_point point = task_curve_at(curve, index);
    AUTO(buf_free) struct buf text = { 0 };
    if (!isfinite(point.value))
        number_add_real(&text, point.value);
    return json_pack("{sI so so so? ss? ss*}", "task", (json_int_t)curve->task, "step",
                     json_whole_or_finite(point.step), "value", json_finite(point.value), "time",
                     point.at_ms > 0 ? json_time(point.at_ms) : NULL, "source", source, "text",
                     text.data);
}

static void add_csv_row(struct buf *line, const json_t *row)
{
    static const char *const fields[] = { "task", "step", "value", "time", "source" };
    const char *not_finite = json_get_text(row, "text");
    for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
        if (not_finite && text_equal(fields[i], "value"))
            buf_adds(line, not_finite);
        else
            csv_add_field(line, json_object_get(row, fields[i]));
        buf_addc(line, i + 1 < ARRAY_LEN(fields) ? ',' : '\n');
    }
}

void curve_rows_print(struct curve_rows *rows, const struct task_curve *curve,
                      const struct metric_source *source)
{
    AUTO(buf_free) struct buf text = { 0 };
    bool names_file = text_equal(source->from, "file") && source->file;
    for (size_t i = 0; i < task_curve_len(curve); i++, rows->count++) {
        AUTO_JSON json_t *row = encode_point(curve, i, names_file ? source->file : source->from);
        if (rows->as_json) {
            buf_adds(&text, rows->count ? ",\n " : "[");
            json_add(&text, row);
        } else {
            buf_adds(&text, rows->count ? "" : CSV_HEADER "\n");
            add_csv_row(&text, row);
        }
    }
    fputs(buf_str(&text), stdout);
}

void curve_rows_end(const struct curve_rows *rows)
{
    if (rows->as_json)
        puts(rows->count ? "]" : "[]");
    else if (rows->count == 0)
        puts(CSV_HEADER);
}
