#include "spec/launch/program_detect.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "spec/launch/template.h"

static bool is_macro(const struct template *word, const char *name)
{
    const struct template_part *part = word->parts;
    return part && !part->next && part->placeholder && text_equal(part->placeholder->name, name);
}

/* NULL if it depends on the task or the machine. */
static const char *text_of(const struct spec *spec, const struct template *word)
{
    const struct template_part *part = word->parts;
    if (is_macro(word, "program"))
        return spec->program;
    return part && !part->next && part->kind == TEMPLATE_PART_TEXT ? part->text : NULL;
}

static bool has_name(const char *path, const char *pattern)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return path && fnmatch(pattern, slash ? slash + 1 : path, FNM_EXTMATCH) == 0;
}

static const struct template *skip_env(const struct spec *spec, const struct template *word)
{
    if (!is_macro(word, "env") && !has_name(text_of(spec, word), "env"))
        return word;
    for (word = word->next; word; word = word->next)
        if (!word->parts || word->parts->kind != TEMPLATE_PART_TEXT ||
            !strchr(word->parts->text, '='))
            break;
    return word;
}

static bool is_python(const struct spec *spec, const struct template *word)
{
    return is_macro(word, "interpreter") || has_name(text_of(spec, word), "python*([0-9.])");
}

static bool is_interpreter(const struct spec *spec, const struct template *word)
{
    return is_python(spec, word) || has_name(text_of(spec, word), "@(sh|bash|Rscript|julia)");
}

static bool is_launcher(const struct spec *spec, const struct template *word)
{
    return has_name(text_of(spec, word), "@(torchrun|accelerate|deepspeed|uv|poetry)");
}

/* An option may have a value and a launcher a subcommand, so after those a script is known only by
 * its ending. */
static bool is_script(const struct spec *spec, const struct template *before)
{
    const char *text = text_of(spec, before->next);
    if (is_macro(before->next, "program"))
        return true;
    return *text != '-' && !strchr(text, '=') &&
           (is_interpreter(spec, before) || has_name(text, "*.@(py|sh|R|jl)"));
}

static void find_argument(const struct spec *spec, const struct template *before,
                          struct program *out)
{
    for (; before->next && !out->module && !out->script; before = before->next) {
        const char *text = text_of(spec, before->next);
        if (has_name(text, "-*([a-zA-Z])c") || (!text && !spec->program))
            return;
        if (!text || text_after(text, "torch.distributed."))
            continue;
        if (has_name(text_of(spec, before), "-?(u)m"))
            out->module = text;
        else if (is_script(spec, before))
            out->script = text;
        if (out->module || out->script)
            out->node = before->next->node;
    }
}

struct program program_detect(const struct spec *spec)
{
    const struct template *first = spec->script ? NULL : skip_env(spec, spec->command);
    const char *name = first ? text_of(spec, first) : NULL;
    if (!first || (name && *name == '-'))
        return (struct program){ 0 };
    struct program program = { name, is_python(spec, first), .node = first->node };

    /* What a wrapper such as `docker run` is given may lie anywhere, unless it is the `program`. */
    if (is_interpreter(spec, first) || is_launcher(spec, first) ||
        (spec->program && !is_macro(first, "program")))
        find_argument(spec, first, &program);
    return program;
}
