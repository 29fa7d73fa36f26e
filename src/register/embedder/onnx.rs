//! The few ONNX messages and fields that describe the network.

use prost::Message;

#[derive(Message)]
pub struct ModelProto {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(message, optional, tag = "7")]
    graph: Option<GraphProto>,
    #[prost(message, repeated, tag = "8")]
    operator_sets: Vec<OperatorSet>,
}

impl ModelProto {
    pub fn of(graph: GraphProto) -> Self {
        Self { ir_version: 8, graph: Some(graph), operator_sets: vec![OperatorSet { version: 17 }] }
    }
}

#[derive(Message)]
struct OperatorSet {
    #[prost(int64, tag = "2")]
    version: i64,
}

#[derive(Message)]
pub struct GraphProto {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(message, repeated, tag = "5")]
    pub constants: Vec<TensorProto>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<Value>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<Value>,
}

#[derive(Message)]
pub struct Value {
    #[prost(string, tag = "1")]
    pub name: String,
}

#[derive(Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, tag = "2")]
    pub output: String,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, repeated, packed = "false", tag = "8")]
    list: Vec<i64>,
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    pub fn integers(name: &str, values: &[usize]) -> Self {
        Self { name: name.into(), list: signed(values), kind: 7 }
    }
}

#[derive(Message)]
pub struct TensorProto {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    shape: Vec<i64>,
    #[prost(int32, tag = "2")]
    element: i32,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    data: Vec<u8>,
}

impl TensorProto {
    pub fn floats(shape: &[usize], values: &[f32]) -> Self {
        let data = values.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().into_flattened();
        Self { shape: signed(shape), element: 1, name: String::new(), data }
    }

    pub fn integers(values: &[usize]) -> Self {
        let data = signed(values).into_iter().flat_map(i64::to_le_bytes).collect();
        Self { shape: signed(&[values.len()]), element: 7, name: String::new(), data }
    }
}

fn signed(values: &[usize]) -> Vec<i64> {
    values.iter().map(|&value| value as i64).collect()
}
