use proptest::prelude::*;

use super::{parse::MAX_DEPTH, *};

fn trees() -> impl Strategy<Value = Element> {
    let name = || "[a-zA-Z_][a-zA-Z0-9]{0,6}";
    let leaf = (name(), "[\\PC\t\r\n<>&\"' ]{0,12}", prop::option::of("[A-Z<&\"]{1,4}")).prop_map(
        |(name, text, object_kind)| match object_kind {
            Some(kind) => Element::pointing_to(&name, &crate::ObjectRef::new(&kind, &text)),
            None => Element::leaf(&name, text),
        },
    );
    leaf.prop_recursive(4, 32, 4, move |inner| {
        (name(), name(), prop::collection::vec(inner, 1..4))
            .prop_map(|(name, kind, children)| Element::new(&name).typed(&kind).with_all(children))
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn what_is_written_is_read_back(tree in trees()) {
        let envelope = Element::parse(&tree.to_envelope("vim25", &[Element::leaf("operationID", "4bf9")]).unwrap()).unwrap();
        prop_assert_eq!(envelope.text_at("Header.operationID"), Some("4bf9"));
        prop_assert_eq!(envelope.at("Body").unwrap().children(), [tree]);
    }

    #[test]
    fn a_reply_cut_short_is_an_error(tree in trees(), cut: prop::sample::Index) {
        let whole = tree.to_envelope("vim25", &[]).unwrap();
        let part = &whole[..whole.floor_char_boundary(cut.index(whole.len()))];
        prop_assert!(Element::parse(part).is_err());
    }
}

#[test]
fn any_prefix_may_name_the_type() {
    let xml = r#"<a xmlns:type="urn:x" xmlns:i="urn:i" i:type="vim:Ref" type="Folder"> g-1 </a>"#;
    let element = Element::parse(xml).unwrap();
    assert_eq!(element.type_name(), "Ref");
    assert_eq!(element.as_reference(), Some(ObjectRef::new("Folder", "g-1")));
}

#[test]
fn entities_and_cdata_are_text() {
    let element = Element::parse("<a>&apos;&#x41;<!-- no --><![CDATA[<&>]]></a>").unwrap();
    assert_eq!(element.text(), "'A<&>");
}

#[test]
fn hostile_documents_are_refused() {
    for xml in ["<!DOCTYPE a [<!ENTITY e 'x'>]><a/>", "<a>&e;</a>", "<a></b>", "</a>", "text"] {
        assert!(matches!(Element::parse(xml), Err(XmlError::Syntax(_))), "{xml}");
    }
    let nested = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
    assert!(Element::parse(&nested(MAX_DEPTH)).is_ok());
    assert_eq!(Element::parse(&nested(MAX_DEPTH + 1)), Err(XmlError::TooDeep));
}

#[test]
fn a_forbidden_character_is_refused_without_showing_the_text() {
    for text in ["hunter2\0", "hunter2\u{1b}", "hunter2\u{FFFF}"] {
        let login = Element::new("Login").field("password", text);
        let error = login.to_envelope("vim25", &[]).unwrap_err();
        assert_eq!(error, XmlError::ForbiddenCharacter("password".into()));
        assert!(!format!("{error} {login:?}").contains("hunter2"));
    }
}
