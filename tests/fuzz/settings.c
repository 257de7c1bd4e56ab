/* Values of settings: a bad one changes nothing, and a good one is shown in a form that means the
 * same. Each line of the input is tried as every setting. */
#include "os/settings.h"
#include "fuzz.h"

static void check(const struct setting *setting, const char *text)
{
    static const struct settings untouched;
    static struct settings first, second;
    memset(&first, 0, sizeof first);
    memset(&second, 0, sizeof second);
    if (setting_parse(setting, text, &first) != OK) {
        assert(strstr(error_text(), setting->variable));
        assert(memcmp((const char *)&first, (const char *)&untouched, sizeof first) == 0);
        return;
    }
    char *shown = setting_format(setting, &first);
    enum error error = setting_parse(setting, shown, &second);
    assert(error == OK);
    char *shown_again = setting_format(setting, &second);
    assert(strcmp(shown, shown_again) == 0);
    free(shown);
    free(shown_again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    char *text = fuzz_text(data, bytes);
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n");
        for (size_t i = 0; i < SETTING_COUNT; i++)
            check(&setting_table[i], line);
    }
    free(text);
    return 0;
}
