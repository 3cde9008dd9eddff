//! The interface of the stock server. To change it, edit `stock.mcp.lock`: the compiler then shows what
//! the server and the client have to do about it.

mcp_typestate::contract!(pub mod stock = "stock.mcp.lock", service);
