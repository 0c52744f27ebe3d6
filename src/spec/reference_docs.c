#include "spec/reference_docs.h"

#include "base/item_list.h"
#include "spec/inline_spec.h"
#include "spec/keys.h"
#include "spec/launch/builtin_placeholders.h"
#include "yaml/document.h"

static void add_type(struct buf *out, const struct key *key)
{
    if (key->type->name) {
        buf_adds(out, key->type->name);
        return;
    }
    for (const struct key_choice *choice = key->choices; choice->word; choice++)
        if (!choice->unsupported)
            buf_addf(out, "%s`%s`", choice == key->choices ? "" : ", ", choice->word);
}

enum table {
    TABLE_GENERAL,
    TABLE_CLUSTER,
    TABLE_PROFILE,
};

static enum table table_of(const struct key *key)
{
    if (keys_needs_profile(key))
        return TABLE_PROFILE;
    return key->for_cluster ? TABLE_CLUSTER : TABLE_GENERAL;
}

static void add_table(struct buf *out, enum table table)
{
    buf_adds(out, "| Key | Value | Meaning |\n|---|---|---|\n");
    for (const struct key *key = keys; key->name; key++) {
        if (!key->type || key->type == &type_section || table_of(key) != table)
            continue;
        buf_addf(out, "| `%s` | ", key->name);
        add_type(out, key);
        buf_addf(out, " | %s |\n", key->help);
    }
}

static void add_keys(struct buf *out)
{
    buf_adds(
        out,
        "\n## Keys\n\n"
        "`metric.name` is the key `name` inside `metric`. Setting a key to null is the same as\n"
        "leaving it out, and also removes a value that a profile gave. If both `parallel` and\n"
        "`autoscale` are set, the later source wins. The order is the profile, the file, the\n"
        "file's `profiles` entry, and the command line.\n\n");
    add_table(out, TABLE_GENERAL);
    buf_adds(out,
             "| `" KEYS_IGNORED_PREFIX "...` | anything | ignored: a place for YAML anchors |\n"
             "\n## Keys for a cluster\n\n"
             "A local run checks these keys and then ignores them.\n\n");
    add_table(out, TABLE_CLUSTER);
    buf_adds(out, "\n## Keys of a profile\n\n"
                  "Only a [profile](../guides/profiles.md) can hold the keys in this table.\n"
                  "A profile can also hold any of the keys above, except\n");
    const char *separator = "";
    for (const struct key *key = keys; key->name; key++) {
        if (key->scope == SCOPE_RUN || key->scope == SCOPE_FILE) {
            buf_addf(out, "%s`%s`", separator, key->name);
            separator = ", ";
        }
    }
    buf_adds(out, ".\n\n");
    add_table(out, TABLE_PROFILE);
}

static void add_volumes(struct buf *out)
{
    buf_adds(
        out,
        "\n## Volumes\n\n"
        "```yaml\n"
        "command: python3 train.py --data ${volume.data}\n"
        "volumes:\n"
        "  data: {mount: /mnt/data, claim: datasets, local: ./data}\n"
        "```\n\n"
        "| Key | Meaning |\n|---|---|\n"
        "| `mount` | its absolute path in a pod; not `/`, or within `/dev/shm` or `/drover` |\n"
        "| `claim` | a PersistentVolumeClaim in the namespace |\n"
        "| `nfs` | an export, as `HOST:/PATH`. If `claim` is set too, `drover setup` binds the "
        "claim to this export |\n"
        "| `local` | its path on a local run, which leads to the same data from a private folder "
        "|\n"
        "\nOn a cluster every volume needs `mount`, and `claim` or `nfs`. A local run needs "
        "`local` for those\nthat a placeholder names.\n");
}

static void add_commands(struct buf *out)
{
    buf_adds(
        out,
        "\n## Commands\n\n"
        "A `command` in one string is split into words as a shell would split it. Placeholders "
        "are then\nfilled in inside each word, so quotes or spaces in a value have no special "
        "meaning.\n\n"
        "| In the string | Result |\n|---|---|\n"
        "| quotes, backslashes, `# comments` | as in a shell; placeholders work inside quotes |\n"
        "| a new line | continues the command after a backslash, or if it is indented or "
        "starts with `-` or `${` |\n"
        "| unquoted `\\|`, `&`, `;`, `<`, `>`, `$(` or a backtick | refused: use `script` |\n"
        "| a leading `NAME=value` | refused: use `env` |\n"
        "| `$NAME`, `~`, `*` | passed as written |\n");
}

static void add_options(struct buf *out, const struct distribution *distribution)
{
    const char *separator = "";
    for (const struct distribution_option *option = distribution_options; option->name; option++) {
        if (!distribution_takes(distribution, option))
            continue;
        buf_addf(out, "%s`%s`", separator, option->name);
        if (!option->required)
            buf_addf(out, " (%g)", option->fallback);
        separator = ", ";
    }
}

static void add_parameters(struct buf *out)
{
    buf_adds(out, "\n## Parameters\n\n"
                  "```yaml\n"
                  "parameters:\n"
                  "  epochs: {value: 10}                 # constant\n"
                  "  optimizer: {values: [adam, sgd]}    # categorical\n"
                  "  momentum: {values: [0.8, 0.9], when: {optimizer: sgd}}\n"
                  "  layers: {min: 1, max: 4}            # int_uniform, since both are integers\n"
                  "  dropout: {min: 0.0, max: 0.5}       # uniform; with q, q_uniform\n"
                  "  lr: {distribution: log_uniform_values, min: 1e-5, max: 1e-1}\n"
                  "  model:                              # nested: ${model.width}\n"
                  "    parameters:\n"
                  "      width: {values: [64, 128]}\n"
                  "  pair:                               # paired: ${pair.batch}\n"
                  "    values: [{batch: 32, steps: 4}, {batch: 128, steps: 1}]\n"
                  "```\n\n"
                  "| `distribution` | Keys (default) | Value |\n|---|---|---|\n");
    for (const struct distribution *row = distributions; row->name; row++) {
        buf_addf(out, "| `%s` | ", row->name);
        add_options(out, row);
        buf_addf(out, " | %s |\n", row->help);
    }
    buf_adds(
        out,
        "\n- Rounding goes to the nearest multiple of `q`, even one outside the bounds. It "
        "gives integers if\n  `q` is written as one.\n"
        "- `grid` takes `constant`, `categorical`, `int_uniform` and `q_uniform` (from `min` in "
        "steps of `q`,\n  without `max`). The last parameter changes fastest, and a repeated "
        "value runs once.\n"
        "- `random` draws each value from the seed, the trial's position and the parameter's "
        "name, so adding\n  a parameter leaves the others' draws alone. Trials may repeat.\n");
}

static void add_conditions(struct buf *out)
{
    buf_adds(
        out,
        "\n### Conditions\n\n"
        "`when` gives a parameter or a group only to the trials in which every parameter that it "
        "names has\n"
        "that value, or one of a list of values. Give each name in its full dotted form.\n"
        "A condition cannot refer to a continuous parameter.\n"
        "Other trials do not have the parameter at all, so the program's own default applies:\n\n"
        "| Where `momentum` is left out | Result |\n|---|---|\n"
        "| `${args}` and the other macros, `DROVER_PARAMS`, `DROVER_PARAM_MOMENTUM` | it is not "
        "there |\n"
        "| `--momentum ${momentum}` | both words are removed; if the first is not an option, it "
        "stays "
        "|\n"
        "| `--momentum=${momentum}`, `momentum=${momentum}` | the word is removed |\n"
        "| `env: {MOMENTUM: \"${momentum}\"}` | the variable is not set |\n"
        "| within other text, as in `runs/${lr}-${momentum}` | `None` |\n");
}

static void add_placeholders(struct buf *out)
{
    buf_adds(out, "\n## Placeholders\n\n"
                  "Placeholders work in `command`, `resume_args`, `prepare`, `finish`, `env` and "
                  "`metric.file`. "
                  "Values appear as Python\nprints them: `True`, `None`, `1e-05`, `[1, 2]`. A "
                  "parameter hides a placeholder of the same name,\nexcept `${env}` as a command's "
                  "first word. A placeholder that expands to several words\n"
                  "must stand alone as a word.\n\n"
                  "| Placeholder | Becomes |\n|---|---|\n"
                  "| `${NAME}` | the parameter's value |\n"
                  "| `${best.NAME}` | only in `finish`: the winner's value of the parameter |\n");
    for (const struct placeholder *row = placeholders; row->name; row++)
        buf_addf(out, "| `${%s}` | %s |\n", row->name, row->help);
    buf_adds(
        out,
        "| `${volume.NAME}` | the volume's `mount` on a cluster, and its `local` on a local run |\n"
        "| `${envvar:NAME}` | a variable of your environment, which must be set; on a cluster, not "
        "one of `secrets` |\n"
        "| `$${` | a literal `${` |\n");
}

static void add_variables(struct buf *out)
{
    buf_adds(out, "\n## Variables that a task sees\n\n| Variable | Holds |\n|---|---|\n");
    for (const struct placeholder *row = placeholder_variables; row->name; row++)
        buf_addf(out, "| `%s` | %s |\n", row->name, row->help);
    buf_adds(out,
             "| `" SPACE_VARIABLE_PREFIX "_<NAME>` | one parameter; `model.lr` is `MODEL_LR` |\n"
             "| `PYTHONUNBUFFERED` | 1, unless you set it |\n"
             "| `PYTHONPATH` | one more folder at the end, which makes [`import "
             "drover`](../guides/python.md) work, and in a [private folder](../guides/folders.md) "
             "one more at the front |\n"
             "| `MASTER_PORT` | a free port, unless `env` sets it. A task without a private folder "
             "also keeps your shell's value |\n");
}

static void add_command_line(struct buf *out)
{
    buf_adds(out, "\n## From the command line\n\n"
                  "`--set KEY=VALUE` changes the file for one run. Maps merge, and anything else "
                  "replaces.\n\n"
                  "| `--set` | Does |\n|---|---|\n"
                  "| `resources.gpu=1` | sets a key |\n"
                  "| `resources.limits.example.com/fpga=1` | sets a name that contains dots; this "
                  "also works in a "
                  "`pod`'s `labels`, `annotations` and `nodeSelector` |\n"
                  "| `timeout=null` | removes a key |\n"
                  "| `parameters.lr=0.1` | fixes a parameter, whatever it was |\n"
                  "| `parameters.lr=[0.1,0.01]` | gives it these values |\n"
                  "| `parameters.lr.max=0.5` | changes one of its keys |\n"
                  "\n`drover run --param ... -- COMMAND` needs no file. If the command uses no "
                  "parameter, `${args}` is\nappended.\n\n"
                  "| `--param` | Means |\n|---|---|\n");
    for (const struct inline_param_syntax *type = inline_param_syntaxes; type->example; type++)
        buf_addf(out, "| `%s` | %s |\n", type->example, type->meaning);
}

static void add_limits(struct buf *out)
{
    buf_adds(out, "\n## Limits\n\n| What | At most |\n|---|---|\n");
    buf_addf(out, "| the file | %ld MiB |\n", SPEC_MAX_BYTES / MIB);
    buf_addf(out, "| nesting | %d levels |\n", DOCUMENT_MAX_DEPTH);
    buf_addf(out, "| the file with its aliases expanded | %d values, and %ld MiB of text |\n",
             DOCUMENT_MAX_VALUES, DOCUMENT_MAX_TEXT / MIB);
    buf_addf(out, "| keys in a map, names in a list, `outputs`, `${envvar:NAME}` names | %d |\n",
             DOCUMENT_MAX_KEYS);
    buf_addf(out, "| parameters | %d, with names of %d bytes |\n", SPACE_MAX_PARAMETERS,
             SPACE_MAX_NAME);
    buf_addf(out, "| a secret's name, on a cluster | %d characters |\n", SPEC_MAX_SECRET_NAME);
    buf_addf(out, "| an item | %ld KiB |\n", ITEM_MAX_BYTES / KIB);
    buf_addf(out, "| `items.batch` | %d |\n", SPEC_MAX_BATCH);
    buf_adds(out, "| a grid | under 2^63 points |\n");
    buf_addf(out, "| the command and `env`, filled in | %ld MiB |\n", LAUNCH_MAX_BYTES / MIB);
    buf_addf(out, "| `parallel` | %d |\n", SPEC_MAX_PARALLEL);
}

static void add_unsupported(struct buf *out)
{
    buf_adds(out, "\n## Not in this version\n\n"
                  "drover refuses these keys, with an error that names them.\n\n"
                  "| Key | Instead |\n|---|---|\n");
    for (const struct key *key = keys; key->name; key++) {
        if (!key->type)
            buf_addf(out, "| `%s` | %s |\n", key->name, key->help);
        for (const struct key_choice *choice = key->choices; choice && choice->word; choice++)
            if (choice->unsupported)
                buf_addf(out, "| `%s: %s` | %s |\n", key->name, choice->word, choice->unsupported);
    }
}

void reference_add_markdown(struct buf *out)
{
    buf_adds(out,
             "# The file\n\n"
             "A run is described by one YAML or JSON file, in which only `command` is required.\n"
             "The keys of a W&B sweep file mean the same here, and a\n"
             "[Katib Experiment](../guides/coming-from.md#katib) is translated into them.\n"
             "Relative paths start from the file's folder, or from "
             "`run_from`.\n\n"
             "Scalars follow YAML 1.2: `1e-4` is a number, and `yes`, `no`, `on` and `off` are "
             "text except where\nonly true or false would do. Where text is wanted, a number "
             "keeps its spelling. Anchors and merge\nkeys work; a duplicate key is an error.\n");
    add_keys(out);
    add_volumes(out);
    add_commands(out);
    add_parameters(out);
    add_conditions(out);
    add_placeholders(out);
    add_variables(out);
    add_command_line(out);
    add_limits(out);
    add_unsupported(out);
}
