#include "os/settings.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { SHOWN_BYTES = 80 };

#define FIELD(name) offsetof(struct settings, name)

struct settings settings;

const struct setting setting_table[SETTING_COUNT] = {
    {"WEIR_BUDGET", "budget", SETTING_SIZE, FIELD(budget_bytes), "SIZE", "16MiB",
     .help = "memory that a rank may use for messages not yet received", .least_bytes = 16 * KIB},
    {"WEIR_SELF_EAGER_LIMIT", "self-eager-limit", SETTING_SIZE, FIELD(self_eager_limit_bytes),
     "SIZE", "8KiB", .help = "largest message that a rank sends to itself unasked"},
    {"WEIR_SHM_EAGER_LIMIT", "shm-eager-limit", SETTING_SIZE, FIELD(shm_eager_limit_bytes), "SIZE",
     "256KiB", .help = "largest message sent unasked within a host"},
    {"WEIR_FABRIC_EAGER_LIMIT", "fabric-eager-limit", SETTING_SIZE, FIELD(fabric_eager_limit_bytes),
     "SIZE", "128KiB",
     .help = "largest message sent unasked between hosts; unset, 448KiB over TCP"},
    {"WEIR_SPILL_FOLDER", "spill-folder", SETTING_TEXT, FIELD(spill_folder), "FOLDER", NULL,
     .help = "where overflow goes; unset, a folder on a real disk"},
    {"WEIR_SPILL_LIMIT", "spill-limit", SETTING_SIZE, FIELD(spill_limit_bytes), "SIZE", "unlimited",
     .help = "disk that a rank may use for overflow; 0 forbids it", .may_be_unlimited = true},
    {"WEIR_SPILL_GUESS_LIMIT", "spill-guess-limit", SETTING_SIZE, FIELD(spill_guess_limit_bytes),
     "SIZE", "4GiB", .help = "disk that a host may use for overflow whose need is not proven",
     .may_be_unlimited = true},
    {"WEIR_CROSS_MEMORY", "cross-memory", SETTING_SWITCH, FIELD(cross_memory), "on|off", "on",
     .help = "copy large messages straight between processes"},
    {"WEIR_HUGE_PAGES", "huge-pages", SETTING_SWITCH, FIELD(huge_pages), "on|off", "off",
     .help = "move buffers that keep carrying long messages to huge pages, which may stall"},
    {"WEIR_DIRECT_WINDOWS", "direct-windows", SETTING_SWITCH, FIELD(direct_windows), "on|off", "on",
     .help = "reach windows within a host by loads and stores"},
    {"WEIR_STRICT", "strict", SETTING_SWITCH, FIELD(strict), "on|off", "off",
     .help = "buffer nothing, so that unsafe programs fail at once"},
    {"WEIR_CHECK", "check", SETTING_SWITCH, FIELD(check), "on|off", "off",
     .help = "find the program's mistakes in using MPI, and fail if there are any"},
    {"WEIR_CHECK_IGNORE", "check-ignore", SETTING_TEXT, FIELD(check_ignore), "LIST", NULL,
     .help = "rules, files, functions or libraries that --check keeps quiet about"},
    {"WEIR_ON_DEADLOCK", "on-deadlock", SETTING_CHOICE, FIELD(on_deadlock), "end|wait|ignore",
     "end", .help = "report and end, report and wait, or do not look"},
    {"WEIR_SUSPECT_AFTER", "suspect-after", SETTING_DURATION, FIELD(suspect_after_ns), "TIME", "5s",
     .help = "time before an unprovable stall gets its notice"},
    {"WEIR_STACKS", "stacks", SETTING_SWITCH, FIELD(stacks), "on|off", "on",
     .help = "give stacks at a crash, at SIGTERM and to `weir ps --stacks`"},
    {"WEIR_FABRIC_PROVIDER", "fabric-provider", SETTING_TEXT, FIELD(fabric_provider), "NAME", NULL,
     .help = "libfabric provider; unset, the best one"},
    {"WEIR_FABRIC_INTERFACE", "fabric-interface", SETTING_TEXT, FIELD(fabric_interface), "NAME",
     NULL, .help = "network interface; unset, the provider's choice"},
    {"WEIR_FABRIC_RMA", "fabric-rma", SETTING_CHOICE, FIELD(fabric_rma), "auto|on|off", "auto",
     .help = "move large messages and windows' data by remote reads and writes"},
    {"WEIR_PEER_TIMEOUT", "peer-timeout", SETTING_DURATION, FIELD(peer_timeout_ns), "TIME", "60s",
     .help = "time before an unreachable host ends the job"},
    {"WEIR_CONNECT_TIMEOUT", "connect-timeout", SETTING_DURATION, FIELD(connect_timeout_ns), "TIME",
     "600s", .help = "how long MPI_Comm_connect waits to be accepted"},
    {"WEIR_NAME_FOLDER", "name-folder", SETTING_TEXT, FIELD(name_folder), "FOLDER", NULL,
     .help = "where MPI_Publish_name keeps names; unset, ~/.weir-names"},
    {"WEIR_REPORT", "report", SETTING_TEXT, FIELD(report_path), "FILE", NULL,
     .help = "record the job, and write FILE (.html or .json)", .suffixes = ".html|.json"},
};

/* Not settings, yet no mistakes: the launcher, the library and the benchmarks set these, and
 * the tests have WEIR_TEST_*. */
static const char other_variables[] = "WEIR_JOB|WEIR_APPNUM|WEIR_PARENT|WEIR_COMMAND|WEIR_RANKS|"
                                      "WEIR_CPUS|WEIR_OUTPUT|WEIR_STDERR|WEIR_LAUNCHER|"
                                      "WEIR_LAST_LOOK|WEIR_PEERS";

const struct setting *setting_find(const char *variable)
{
    for (const struct setting *at = setting_table; at < setting_table + SETTING_COUNT; at++)
        if (strcmp(at->variable, variable) == 0)
            return at;
    return NULL;
}

static enum error refuse(const struct setting *setting, const char *text, const char *problem,
                         const char *remedy)
{
    char shown[SHOWN_BYTES];
    snprintf(shown, sizeof shown, "%s", text);
    text_make_printable(shown);
    return error_set(ERR_ARG, "%s (--%s) is \"%s\", which is %s %s", setting->variable,
                     setting->flag, shown, problem, remedy);
}

static enum error parse_size(const struct setting *setting, const char *text, size_t *field)
{
    size_t bytes = SIZE_MAX;
    bool unlimited = setting->may_be_unlimited && words_choose(text, "unlimited") == 0;
    if (!unlimited && !words_parse_size(text, &bytes))
        return refuse(setting, text, "not a size", "such as 4096, 64k or 16MiB");
    if (bytes < setting->least_bytes)
        return refuse(setting, text, "below the minimum of", size_text(setting->least_bytes).chars);
    *field = bytes;
    return OK;
}

enum error setting_parse(const struct setting *setting, const char *text, struct settings *into)
{
    void *field = (char *)into + setting->offset;
    switch (setting->kind) {
    case SETTING_SIZE:
        return parse_size(setting, text, field);
    case SETTING_SWITCH:
        if (!words_parse_switch(text, field))
            return refuse(setting, text, "not one of", setting->value_name);
        break;
    case SETTING_CHOICE: {
        int place = words_choose(text, setting->value_name);
        if (place < 0)
            return refuse(setting, text, "not one of", setting->value_name);
        memcpy(field, &place, sizeof place);
        break;
    }
    case SETTING_DURATION: {
        int64_t ns;
        if (!words_parse_duration(text, &ns) || ns == 0)
            return refuse(setting, text, "not a time above zero", "such as 500ms, 5s or 2min");
        *(int64_t *)field = ns;
        break;
    }
    case SETTING_TEXT: {
        const char *dot = strrchr(text, '.');
        if (*text && setting->suffixes && (!dot || words_choose(dot, setting->suffixes) < 0))
            return refuse(setting, text, "not a name that ends in", setting->suffixes);
        *(const char **)field = *text ? text : NULL;
        break;
    }
    }
    return OK;
}

static void format_size(struct text *text, size_t bytes)
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes > 0 && bytes % KIB == 0 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= KIB;
    if (bytes == SIZE_MAX)
        text_add(text, "unlimited");
    else
        text_add(text, "%zu%s", bytes, units[unit]);
}

static void format_duration(struct text *text, int64_t ns)
{
    if (ns % SECOND_NS == 0)
        text_add(text, "%" PRId64 "s", ns / SECOND_NS);
    else if (ns % MILLISECOND_NS == 0)
        text_add(text, "%" PRId64 "ms", ns / MILLISECOND_NS);
    else
        text_add(text, "%" PRId64 ".%06" PRId64 "ms", ns / MILLISECOND_NS, ns % MILLISECOND_NS);
}

static void format_choice(struct text *text, const char *choices, int place)
{
    for (; place > 0; place--)
        choices += strcspn(choices, "|") + 1;
    text_add(text, "%.*s", (int)strcspn(choices, "|"), choices);
}

char *setting_format(const struct setting *setting, const struct settings *from)
{
    const void *field = (const char *)from + setting->offset;
    struct text text = {0};
    switch (setting->kind) {
    case SETTING_SIZE:
        format_size(&text, *(const size_t *)field);
        break;
    case SETTING_SWITCH:
        text_add(&text, *(const bool *)field ? "on" : "off");
        break;
    case SETTING_CHOICE:
        format_choice(&text, setting->value_name, *(const int *)field);
        break;
    case SETTING_DURATION:
        format_duration(&text, *(const int64_t *)field);
        break;
    case SETTING_TEXT: {
        const char *value = *(const char *const *)field;
        text_add(&text, "%s", value ? value : "");
        break;
    }
    }
    return text.chars;
}

bool setting_is_given(const char *variable)
{
    const char *text = getenv(variable);
    return text && *text;
}

enum error settings_load(void)
{
    static bool loaded;
    if (loaded)
        return OK;
    for (const struct setting *at = setting_table; at < setting_table + SETTING_COUNT; at++) {
        const char *text = setting_is_given(at->variable) ? getenv(at->variable) : at->default_text;
        enum error error = text ? setting_parse(at, text, &settings) : OK;
        if (error)
            return error;
    }
    loaded = true;
    return OK;
}

void settings_warn_of_unknown(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, "WEIR_", strlen("WEIR_")) != 0 ||
            strncmp(*entry, "WEIR_TEST_", strlen("WEIR_TEST_")) == 0)
            continue;
        char name[SHOWN_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        if (setting_find(name) || words_choose(name, other_variables) >= 0)
            continue;
        const char *nearest = setting_table[0].variable;
        for (size_t at = 1; at < SETTING_COUNT; at++)
            if (words_distance(name, setting_table[at].variable) < words_distance(name, nearest))
                nearest = setting_table[at].variable;
        text_make_printable(name);
        notice("%s is not a setting, and is ignored. Did you mean %s? `weir info` lists them all.",
               name, nearest);
    }
}
