/* Values in extended JSON, ascending in the order that MongoDB's manual gives. The conformance
 * suite has a real server confirm it. */
#ifndef TESTS_SUPPORT_SORTED_VALUES_H
#define TESTS_SUPPORT_SORTED_VALUES_H

static const char *const sorted_values[] = {
    "null",
    "{'$numberDouble': 'NaN'}",
    "{'$numberDouble': '-Infinity'}",
    "-1e19",
    "{'$numberLong': '-9223372036854775808'}",
    "{'$numberLong': '-9223372036854775807'}",
    "{'$numberLong': '-9007199254740993'}",
    "-9007199254740992.0",
    "-1.5",
    "-1",
    "0",
    "1e-300",
    "{'$numberLong': '1'}",
    "1.5",
    "2",
    "9007199254740992.0",
    "{'$numberLong': '9007199254740993'}",
    "9007199254740994.0",
    "{'$numberLong': '9223372036854775806'}",
    "{'$numberLong': '9223372036854775807'}",
    "9223372036854775808.0",
    "{'$numberDouble': 'Infinity'}",
    "''",
    "'$gt'",
    "'B'",
    "'a'",
    "'a\\u0000'",
    "'a\\u0000b'",
    "'a\\u0001'",
    "'ab'",
    "'\\uffff'",
    "'\\ud83c\\udf89'",
    "{}",
    "{'z': 1}", /* A field's type counts before its name. */
    "{'a': 'x'}",
    "{'a': 'x', 'b': 1}",
    "{'a': 'y'}",
    "{'b': 'x'}",
    "{'a': [1]}",
    "{'a': [1, 0]}",
    "{'a': [2]}",
    "{'$binary': {'base64': '', 'subType': '00'}}",
    "{'$binary': {'base64': '/w==', 'subType': '00'}}", /* ff: length counts first. */
    "{'$binary': {'base64': 'AA==', 'subType': '01'}}",
    "{'$binary': {'base64': 'AAA=', 'subType': '00'}}",
    "{'$binary': {'base64': 'AAE=', 'subType': '00'}}",
    "{'$binary': {'base64': 'AAAAAAAAAAAAAAAAAAAAAA==', 'subType': '04'}}",
    "{'$oid': '0000000000000000000000ff'}",
    "{'$oid': '000000000000000000000100'}",
    "{'$oid': 'ffffffffffffffffffffffff'}",
    "false",
    "true",
    "{'$date': {'$numberLong': '-1'}}",
    "{'$date': {'$numberLong': '0'}}",
    "{'$date': {'$numberLong': '1'}}",
};

enum { SORTED_VALUE_COUNT = sizeof sorted_values / sizeof sorted_values[0] };

#endif
