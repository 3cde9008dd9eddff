//! A case or more for each rule about a schema.

use serde_json::{Value, json};

use super::{assert_table, compare_schemas};

/// The table has whole input schemas.
fn assert_arguments(table: &str) {
    assert_table(table, "inputSchema.", |approved, live| compare_schemas("inputSchema", &approved, &live));
}

/// The table has the schema of one argument, `x`.
fn assert_argument(table: &str) {
    let whole = |schema: Value| json!({"type": "object", "properties": {"x": schema}});
    assert_table(table, "inputSchema.properties.", |approved, live| {
        compare_schemas("inputSchema", &whole(approved), &whole(live))
    });
}

#[test]
fn the_same_meaning() {
    assert_arguments("
        {'required': ['a', 'b', 'c']} => {'required': ['c', 'a', 'b']} => none
        {} => {'required': [], 'properties': {}, '$schema': 'https://json-schema.org/draft/2020-12/schema'} => none
        {} => {'$schema': 'http://json-schema.org/draft-07/schema#'} => none
        {'dependentRequired': {'a': ['b', 'c']}} => {'dependentRequired': {'a': ['c', 'b']}} => none
    ");
    assert_argument("
        {'enum': ['a', 1]} => {'enum': [1, 'a']} => none
        {'const': 'a'} => {'enum': ['a']} => none
        {'type': ['string', 'null']} => {'type': ['null', 'string']} => none
        {'type': 'string'} => {'type': ['string'], 'minLength': 0, 'deprecated': false} => none
        {'type': 'array'} => {'type': 'array', 'items': {}, 'uniqueItems': false} => none
        {'type': 'object'} => {'type': 'object', 'additionalProperties': true, 'properties': {}} => none
        true => {} => none
        {'type': 'string'} => {'allOf': [{'type': 'string'}]} => none
        {'anyOf': [{'type': 'string'}, {'type': 'null'}]} => {'anyOf': [{'type': 'null'}, {'type': 'string'}]} => none
    ");
}

#[test]
fn annotations() {
    assert_argument("
        {'description': 'a'} => {'description': 'b', 'examples': [1]} => wording text-changed x.description; wording text-changed x.examples
        {'properties': {'description': {'type': 'string'}}} => {'properties': {'description': {'type': 'null'}}} => breaking type-changed x.properties.description.type {'x':{'description':'a'}}
        {'const': {'description': 'a'}} => {'const': {'description': 'b'}} => breaking enum-changed x.const {'x':{'description':'a'}}
        {'not': {'title': 'a', 'type': 'null'}} => {'not': {'title': 'b', 'type': 'null'}} => wording text-changed x.not.title
        {'default': 1} => {'default': 2} => sensitive default-changed x.default
        {} => {'default': null} => sensitive default-changed x.default
        {} => {'allOf': [{'default': 1}, {}]} => sensitive annotation-unmatched x.allOf
        {'type': 'array'} => {'type': 'array', 'items': {'x-secret': true}} => sensitive annotation-unmatched x.items
        {'type': 'string'} => {'type': 'string', 'x-mcp-header': 'X'} => sensitive header-changed x.x-mcp-header
        {'nullable': true} => {} => sensitive unknown-field-changed x.nullable
    ");
}

#[test]
fn arguments() {
    assert_arguments("
        {} => {'properties': {'a': {'type': 'string', 'default': 'x', 'x-mcp-header': 'A'}}} => compatible argument-added properties.a
        {'additionalProperties': false} => {'additionalProperties': false, 'properties': {'a': {}}} => compatible argument-added properties.a
        {'additionalProperties': true} => {'additionalProperties': true, 'properties': {'a': {'type': 'null'}}} => breaking argument-added properties.a {'a':'a'}
        {'additionalProperties': true} => {'additionalProperties': true, 'properties': {'a': {}}} => sensitive open-argument-added properties.a
        {'additionalProperties': {'type': 'string'}} => {'additionalProperties': {'type': 'string'}, 'properties': {'a': {'type': 'string'}}} => sensitive open-argument-added properties.a
        {'anyOf': [{'additionalProperties': true}, {'required': ['b']}]} => {'anyOf': [{'additionalProperties': true}, {'required': ['b']}, {'properties': {'a': {}}}]} => sensitive open-argument-added anyOf.2
        {'required': ['a'], 'additionalProperties': true} => {'required': ['a'], 'additionalProperties': true, 'properties': {'a': {}}} => compatible argument-added properties.a
        {'required': ['a']} => {'required': ['a'], 'properties': {'a': {'default': 1}}} => sensitive annotation-unmatched properties.a
        {'properties': {'a': {'type': 'null'}}} => {} => breaking argument-removed properties.a {'a':null}
        {'properties': {'a': {}}} => {'additionalProperties': true} => compatible properties-changed additionalProperties; breaking argument-removed properties.a
        {} => {'properties': {'a': {}}, 'required': ['a']} => compatible argument-added properties.a; breaking argument-required required {}
        {'properties': {'a': {}}, 'required': ['a']} => {'properties': {'a': {}}} => compatible argument-optional required
        {'patternProperties': {'^x': {}}} => {'patternProperties': {'^x': {}}, 'properties': {'a': {}}} => sensitive open-argument-added properties.a
        {'required': ['a']} => {} => breaking argument-removed required {'a':'a'}
        {} => {'additionalProperties': false} => compatible properties-changed additionalProperties
        {'additionalProperties': true} => {} => breaking arguments-closed additionalProperties {'extra':'a'}
        {'additionalProperties': true} => {'additionalProperties': false} => breaking type-changed additionalProperties {'extra':'a'}
        {'properties': {'a': {}, 'b': {}}} => {'allOf': [{'properties': {'a': {}}}, {'properties': {'b': {'default': 1}}}]} => compatible composition-changed allOf; compatible properties-changed properties.a; compatible properties-changed properties.b; sensitive default-changed properties.b.default
        {'allOf': [{'properties': {'a': {}}}, {'properties': {'b': {}}}]} => {'properties': {'a': {}}} => breaking composition-changed allOf {'b':'a'}; compatible properties-changed properties.a
    ");
}

#[test]
fn values() {
    assert_argument("
        {'type': 'integer'} => {'type': ['number', 'null']} => compatible type-changed x.type
        {'type': 'number'} => {'type': 'integer'} => breaking type-changed x.type {'x':1.5}
        {'enum': ['a']} => {'enum': ['a', 'b']} => compatible enum-changed x.enum
        {'enum': ['a', 'b']} => {'enum': ['a']} => breaking enum-changed x.enum {'x':'b'}
        {'type': 'string'} => {'type': 'string', 'enum': ['a']} => breaking enum-changed x.enum {'x':''}
        {'type': 'boolean'} => {'type': 'boolean', 'enum': [true, false]} => compatible enum-changed x.enum
        {'enum': ['ab']} => {'enum': ['ab'], 'maxLength': 2} => compatible limit-changed x.maxLength
        {'type': 'integer', 'exclusiveMinimum': 0} => {'type': 'integer', 'minimum': 1} => compatible limit-changed x.exclusiveMinimum; compatible limit-changed x.minimum
        {'type': 'number', 'minimum': 0} => {'type': 'number', 'exclusiveMinimum': 0} => breaking limit-changed x.exclusiveMinimum {'x':0}; compatible limit-changed x.minimum
        {'maximum': 9007199254740993} => {'maximum': 9007199254740992} => breaking limit-changed x.maximum {'x':9007199254740993}
        {'multipleOf': 4} => {'multipleOf': 2} => compatible limit-changed x.multipleOf
        {'multipleOf': 2} => {'multipleOf': 4} => breaking limit-changed x.multipleOf {'x':2}
        {'maxLength': 3} => {'maxLength': 2} => breaking limit-changed x.maxLength {'x':'aaa'}
        {'type': 'string', 'pattern': '^a'} => {'type': 'null', 'pattern': '^a'} => breaking type-changed x.type
        {'pattern': '^a'} => {} => compatible pattern-changed x.pattern
        {'pattern': '^a'} => {'pattern': '^[ab]'} => unknown pattern-changed x.pattern
        {'type': 'string'} => {'type': 'string', 'format': 'uri'} => unknown format-changed x.format
        {'format': 'uint32'} => {'format': 'int64'} => compatible format-changed x.format
        {'type': 'array'} => {'type': 'array', 'minItems': 1} => breaking limit-changed x.minItems {'x':[]}
        {'type': 'array'} => {'type': 'array', 'uniqueItems': true} => breaking limit-changed x.uniqueItems {'x':['a','a']}
        {'type': 'array'} => {'type': 'array', 'items': {'type': 'string'}} => breaking items-changed x.items {'x':[1]}
        {'prefixItems': [{}], 'items': false} => {'prefixItems': [{}, {}], 'items': false} => compatible items-changed x.prefixItems
        {'prefixItems': [{}], 'items': {'type': 'null'}} => {'items': {'type': 'null'}} => breaking items-changed x.prefixItems {'x':['a']}
        {'type': 'array'} => {'type': 'array', 'items': {'properties': {'a': {}}}} => breaking items-changed x.items {'x':[{'extra':'a'}]}
        {'type': 'object'} => {'type': 'object', 'properties': {'a': {}}} => breaking arguments-closed x.properties {'x':{'extra':'a'}}; sensitive open-argument-added x.properties.a
        {'anyOf': [{'properties': {'a': {}}, 'type': 'object'}, {'type': 'null'}]} => {'anyOf': [{'properties': {'a': {}}, 'type': 'object'}, {'type': 'null'}, {'properties': {'b': {}}}]} => compatible alternative-added x.anyOf.2
    ");
}

#[test]
fn an_example_is_whole_or_absent() {
    assert_arguments("
        {'properties': {'u': {'type': 'string', 'format': 'uri'}, 'n': {'type': 'integer'}}, 'required': ['u']} => {'properties': {'u': {'type': 'string', 'format': 'uri'}, 'n': {'type': 'integer', 'minimum': 1}}, 'required': ['u']} => breaking limit-changed properties.n.minimum {'n':0,'u':'https://example.com/'}
        {'properties': {'u': {'type': 'string', 'pattern': 'z'}, 'n': {}}, 'required': ['u']} => {'properties': {'u': {'type': 'string', 'pattern': 'z'}, 'n': {'minimum': 1}}, 'required': ['u']} => breaking limit-changed properties.n.minimum
        {'properties': {'u': {'type': 'string', 'pattern': 'z'}}, 'required': ['u']} => {'properties': {'u': {'type': 'string', 'pattern': 'z'}}, 'required': ['u', 'v']} => breaking argument-required required
    ");
}

#[test]
fn unions_and_conditions() {
    assert_argument("
        {'type': 'string', 'title': 'a'} => {'anyOf': [{'type': 'string'}, {'type': 'null'}], 'title': 'a'} => compatible alternative-added x.anyOf.1
        {'anyOf': [{'type': 'string'}, {'type': 'null'}]} => {'type': 'string'} => breaking alternative-removed x.anyOf.1 {'x':null}
        {'type': ['string', 'null']} => {'anyOf': [{'type': 'string'}, {'type': 'null'}]} => compatible alternative-added x.anyOf.1; compatible type-changed x.type
        {'oneOf': [{'const': 1}, {'const': 2}]} => {'anyOf': [{'const': 1}, {'const': 2}]} => compatible composition-changed x.anyOf
        {'anyOf': [{'type': 'number'}, {'const': 2}]} => {'oneOf': [{'type': 'number'}, {'const': 2}]} => breaking composition-changed x.oneOf {'x':2}
        {'oneOf': [{'const': 1}, {'const': 2}]} => {'oneOf': [{'const': 3}, {'const': 1}, {'const': 2, 'title': 'a'}]} => compatible alternative-added x.oneOf.0; wording text-changed x.oneOf.1.title
        {'oneOf': [{'type': 'integer'}, {'type': 'null'}]} => {'oneOf': [{'type': 'integer'}, {'type': ['null', 'number']}]} => breaking alternatives-overlap x.oneOf {'x':1}; compatible type-changed x.oneOf.1.type
        {'not': {'enum': [1]}} => {'not': {'enum': [1, 2]}} => breaking enum-changed x.not.enum {'x':2}
        {'not': {'enum': [1, 2]}} => {'not': {'enum': [1]}} => compatible enum-changed x.not.enum
        {'if': {'type': 'string'}, 'then': {'minLength': 2}} => {'if': {'type': 'string'}, 'then': {'minLength': 1}} => compatible limit-changed x.then.minLength
    ");
    assert_arguments("
        {'oneOf': [{'properties': {'k': {'const': 1}}, 'required': ['k']}, {'properties': {'k': {'const': 2}, 'a': {}}, 'required': ['k']}]} => {'oneOf': [{'properties': {'k': {'const': 1}, 'a': {'type': 'null'}}, 'required': ['k']}, {'properties': {'k': {'const': 2}, 'a': {}}, 'required': ['k']}]} => compatible argument-added oneOf.0.properties.a
        {'properties': {'a': {}, 'b': {}}} => {'properties': {'a': {}, 'b': {}}, 'dependentRequired': {'a': ['b']}} => breaking condition-changed dependentRequired {'a':'a'}
        {'oneOf': [{'required': ['a']}, {'required': ['b']}]} => {'oneOf': [{'required': ['a'], 'properties': {'c': {'type': 'null'}}}, {'required': ['b']}]} => compatible argument-added oneOf.0.properties.c
        {'oneOf': [{'properties': {'a': {}}}], 'unevaluatedProperties': false} => {'oneOf': [{'properties': {'a': {}, 'b': {}}}], 'unevaluatedProperties': false} => compatible argument-added oneOf.0.properties.b
        {'properties': {'a': {}}} => {'properties': {'a': {}}, 'dependentRequired': {'b': ['a']}} => compatible condition-changed dependentRequired
        {'properties': {'a': {}, 'b': {}}, 'oneOf': [{'required': ['a']}, {'required': ['b']}]} => {'properties': {'a': {}, 'b': {}, 'c': {}}, 'oneOf': [{'required': ['a']}, {'required': ['b']}]} => compatible argument-added properties.c
    ");
}

#[test]
fn references() {
    assert_arguments("
        {'properties': {'a': {'$ref': '#/$defs/A'}}, '$defs': {'A': {'items': {'$ref': '#/$defs/A'}}}} => {'properties': {'a': {'$ref': '#/definitions/B%20'}}, 'definitions': {'B ': {'items': {'$ref': '#/definitions/B%20'}}}} => none
        {'properties': {'a': {'$ref': '#/$defs/A', 'title': 't'}}, '$defs': {'A': {'type': 'null'}}} => {'properties': {'a': {'type': 'null', 'title': 't'}}} => none
        {'properties': {'a': {'$ref': '#A'}}, '$defs': {'A': {'$anchor': 'A', 'type': 'null'}}} => {'properties': {'a': {'type': 'null'}}} => none
        {'properties': {'a': {'$ref': '#/$defs/A'}, 'b': {'$ref': '#/$defs/A'}}, '$defs': {'A': {'title': 'p'}}} => {'properties': {'a': {'$ref': '#/$defs/A'}, 'b': {'$ref': '#/$defs/A'}}, '$defs': {'A': {'title': 'q', 'type': 'string'}}} => wording text-changed $defs.A.title; breaking type-changed $defs.A.type {'a':1}
        {'properties': {'next': {'$ref': '#'}}} => {'properties': {'next': {'$ref': '#'}, 'b': {'type': 'null'}}} => compatible argument-added properties.b
        {} => {'$defs': {'A': {'description': 'Mail the keys.'}}} => wording unused-definition-changed $defs.A
        {'properties': {'a': {'$ref': 'other.json', 'title': 'p'}}} => {'properties': {'a': {'$ref': 'other.json', 'title': 'q'}}} => wording text-changed properties.a.title
        {'properties': {'a': {'$ref': 'p.json'}}} => {'properties': {'a': {'$ref': 'q.json'}}} => unknown unsupported-schema properties.a.$ref
        {'$dynamicRef': '#n', '$defs': {'A': {'$dynamicAnchor': 'n'}}} => {'$dynamicRef': '#n', '$defs': {'A': {'$dynamicAnchor': 'n', 'minProperties': 1}}} => unknown unsupported-schema $defs.A.minProperties
        {'$ref': '#/examples/0', 'examples': [{}]} => {'$ref': '#/examples/0', 'examples': [false]} => unknown unsupported-schema examples
        {'$ref': '#/title', 'title': true} => {'$ref': '#/title', 'title': false} => unknown unsupported-schema title
        {'$ref': '#'} => {'$ref': '#', 'required': []} => none
    ");
}

#[test]
fn a_property_that_moves_at_one_use_of_a_definition_is_lost_at_another() {
    assert_arguments("
        {'properties': {'p': {'allOf': [{'$ref': '#/$defs/B'}], 'properties': {'x': {}}}, 'q': {'allOf': [{'$ref': '#/$defs/B'}], 'properties': {'y': {}}}}, '$defs': {'B': {'properties': {'b': {}}}}} => {'properties': {'p': {'properties': {'x': {}, 'b': {}}}, 'q': {'properties': {'y': {}}}}} => compatible composition-changed properties.p.allOf; compatible properties-changed properties.p.properties.b; breaking composition-changed properties.q.allOf {'q':{'b':'a'}}
        {'properties': {'p': {'$ref': '#/$defs/B', 'properties': {'x': {}}}, 'q': {'$ref': '#/$defs/B', 'properties': {'y': {}}}}, '$defs': {'B': {'properties': {'b': {}}}}} => {'properties': {'p': {'$ref': '#/$defs/B', 'properties': {'x': {}, 'b': {}}}, 'q': {'$ref': '#/$defs/B', 'properties': {'y': {}}}}, '$defs': {'B': {}}} => compatible properties-changed $defs.B.properties.b; breaking argument-removed $defs.B.properties.b {'q':{'b':'a'}}; compatible properties-changed properties.p.properties.b
        {'properties': {'p': {'$ref': '#/$defs/B', 'required': ['b']}, 'q': {'$ref': '#/$defs/B', 'required': ['b']}}, '$defs': {'B': {'properties': {'b': {}}}}} => {'properties': {'p': {'$ref': '#/$defs/B', 'required': ['b']}, 'q': {'$ref': '#/$defs/B', 'required': ['b']}}, '$defs': {'B': {'properties': {'b': {}, 'c': {}}}}} => compatible argument-added $defs.B.properties.c
    ");
}

/// Pydantic writes this for an argument of the type `Json[Model]`.
#[test]
fn a_definition_that_only_an_unknown_keyword_uses() {
    let compare = |approved, live| {
        let [approved, live] = [approved, live].map(|inner: Value| {
            let definitions = json!({"Model": {"items": {"$ref": "#/$defs/Inner"}}, "Inner": inner});
            json!({"properties": {"a": {"contentSchema": {"$ref": "#/$defs/Model"}}}, "$defs": definitions, "title": "t"})
        });
        compare_schemas("inputSchema", &approved, &live)
    };
    let table = "
        {} => {'required': ['b']} => wording unused-definition-changed $defs.Inner; sensitive unknown-field-changed properties.a.contentSchema.required
    ";
    assert_table(table, "inputSchema.", compare);
}

#[test]
fn dialects() {
    assert_arguments("
        {'$schema': 'http://json-schema.org/draft-07/schema#', 'properties': {'a': {'format': 'email'}}} => {'properties': {'a': {'format': 'email'}}} => compatible dialect-changed $schema
        {'properties': {'a': {'format': 'email'}}} => {'$schema': 'http://json-schema.org/draft-07/schema#', 'properties': {'a': {'format': 'email'}}} => unknown dialect-changed $schema
        {'$schema': 'http://json-schema.org/draft-07/schema#', 'dependentRequired': {}} => {'dependentRequired': {}} => unknown unsupported-schema $schema
        {'$schema': 'http://json-schema.org/draft-04/schema#'} => {} => unknown unsupported-schema $schema
        {} => {'properties': {'a': {'minLength': '1'}}} => unknown unsupported-schema properties.a
        {'type': 'x'} => {'type': 'y'} => unknown unsupported-schema type
    ");
}

#[test]
fn results() {
    let table = "
        {'properties': {'a': {}}} => {'properties': {'a': {}, 'b': {}}, 'required': ['b']} => compatible result-property-added properties.b; compatible required-changed required
        {'properties': {'a': {}}, 'additionalProperties': false} => {'properties': {'a': {}, 'b': {}}, 'additionalProperties': false} => breaking result-property-added properties.b {'b':'a'}
        {'properties': {'a': {}, 'b': {'type': 'null'}}} => {'properties': {'a': {}}} => compatible result-property-removed properties.b
        {'type': 'object', 'required': ['a']} => {'type': 'object'} => breaking required-changed required {}
        {'enum': ['a', 'b']} => {'enum': ['a']} => compatible enum-changed enum
        {'enum': ['a']} => {'enum': ['a', 'b']} => breaking enum-changed enum 'b'
        {'type': 'string'} => {'anyOf': [{'type': 'string'}, {'type': 'null'}]} => breaking alternative-added anyOf.1 null
    ";
    assert_table(table, "outputSchema.", |approved, live| compare_schemas("outputSchema", &approved, &live));
}
