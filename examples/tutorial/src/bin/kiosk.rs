//! The client.

use std::process::Command;

use mcp_typestate::transport::Target;
use mcp_typestate::{Client, Error};
use tickets::office;

type Office = Client<office::Contract, office::Revision>;

async fn connect(server: impl Into<Target>) -> Result<Office, Error> {
    Ok(Client::builder("kiosk", "1.0").connect_contract::<office::Contract>(server).await?)
}

async fn sell(client: &Office, seats: u8) -> Result<String, Error> {
    match client.call(office::Reserve::new(seats)).await {
        Ok(hall) => Ok(format!("Enjoy the show. Seats left: {}", hall.left)),
        Err(Error::ToolFailed(result)) => Ok(format!("Sorry: {}", result.text())),
        Err(Error::Refused(_)) => Ok("Please ask at the desk.".to_owned()),
        Err(error) => Err(error),
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = connect(Command::new(std::env::current_exe()?.with_file_name("office"))).await?;
    println!("{}", sell(&client, 6).await?);
    println!("{}", sell(&client, 6).await?);
    client.close().await;
    Ok(())
}

#[tokio::test]
async fn the_last_seats_are_sold() -> Result<(), Error> {
    let mock = office::mock();
    mock.on_tool(|_: office::Reserve| Ok(office::reserve::Output { left: 0 }));

    let client = connect(mock.in_memory()).await?;
    assert_eq!(sell(&client, 2).await?, "Enjoy the show. Seats left: 0");
    assert_eq!(mock.calls_of::<office::Reserve>(), [office::Reserve::new(2)]);
    Ok(())
}

#[tokio::test]
async fn the_kiosk_survives_a_breaking_upgrade() -> Result<(), Box<dyn std::error::Error>> {
    let mock = office::mock();
    let client = connect(mock.in_memory()).await?;

    let next = std::fs::read_to_string("office.mcp.lock")?.replace(r#""maximum": 8"#, r#""maximum": 4"#);
    mock.upgrade(&mcp_typestate::Lock::parse(&next)?);
    assert_eq!(sell(&client, 2).await?, "Please ask at the desk.");
    Ok(())
}
