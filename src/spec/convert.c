#include "spec/convert.h"

#include "spec/katib/katib.h"
#include "yaml/document.h"
#include "yaml/emit.h"

int convert_file(const struct spec_input *input, struct buf *out, bool *translated,
                 struct strlist *warnings, struct error *err)
{
    AUTO(spec_free) struct spec *checked = NULL;
    AUTO(arena_free) struct arena arena = { 0 };
    const struct document_input text = { input->text, input->text_len, input->label, true };
    struct node *file;
    if (spec_parse(input, &checked, err) < 0 || document_parse(&arena, &text, &file, err) < 0)
        return -1;
    *translated = katib_recognizes(file);
    if (!*translated) {
        buf_add(out, input->text, input->text_len);
        return 0;
    }
    const struct katib_input katib = { .experiment = file, .arena = &arena, .warnings = warnings };
    struct node *native;
    if (katib_translate(&katib, &native, err) < 0)
        return -1;
    if (!emit_yaml(native, out->len + SPEC_MAX_BYTES, out))
        return node_error(err, file, "translated, it is over the limit of %ld MiB; run it as it is",
                          SPEC_MAX_BYTES / MIB);
    return 0;
}
